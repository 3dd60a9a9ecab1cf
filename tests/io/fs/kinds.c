/* Files that are not ordinary: procfs, O_DIRECT, O_APPEND, FIFOs, and one at its size limit. */
#include "files.h"

#include <signal.h>
#include <sys/resource.h>

/* A numeric sysctl gives its value only to the first read(2). */
TEST_FILES(small_reads_of_a_sysctl_give_its_whole_value)
{
    const char path[] = "/proc/sys/kernel/printk";
    char expected[64] = "";
    int fd = open(path, O_RDONLY);
    ck_assert_int_gt(read(fd, expected, sizeof expected - 1), 4);
    ASSERT_OK(close(fd));
    expect_file(runtime, path, expected);
    weft_stream *file = open_file(runtime, path, O_RDONLY);
    for (const char *next = expected; *next; next++)
        expect_text(runtime, file, (char[]){*next, 0});
    expect_eof(runtime, file);
    weft_stream_close(file);
}

TEST_FILES(a_direct_file_accepts_unaligned_transfers_and_stays_direct)
{
    weft_stream *file;
    int status = BLOCK_ON(weft_open("file", O_RDWR | O_CREAT | O_DIRECT, 0600), &file);
    if (status == -EINVAL)
        return; /* tmpfs has O_DIRECT only from Linux 6.6 */
    ASSERT_OK(status);
    send_text(runtime, file, "one\ntwo\n");
    ASSERT_OK(BLOCK_ON(weft_write_at(file, "N", 1, 1), nullptr));
    ASSERT_OK(BLOCK_ON(weft_seek(file, 0, SEEK_SET), nullptr));
    weft_bytes line;
    ASSERT_OK(BLOCK_ON(weft_read_line(file, 9), &line));
    ck_assert_str_eq(line.data, "oNe");
    ck_assert(fcntl(weft_stream_fd(file), F_GETFL) & O_DIRECT);
    ASSERT_OK(weft_stream_buffer_writes(file, 100));
    send_text(runtime, file, "T");
    weft_stream_close(file);
    expect_file(runtime, "file", "oNe\nTwo\n");
}

TEST_FILES(a_positional_write_never_appends)
{
    weft_stream *file = open_file(runtime, "file", O_WRONLY | O_CREAT | O_APPEND);
    send_text(runtime, file, "abc");
    int status = BLOCK_ON(weft_write_at(file, "A", 1, 0), nullptr);
    ck_assert(status == 0 || status == -ENOTSUP); /* before Linux 6.9 */
    send_text(runtime, file, "d");
    expect_file(runtime, "file", status == 0 ? "Abcd" : "abcd");
    weft_stream_close(file);
}

TEST_FILES(each_wait_for_the_other_end_of_a_fifo_can_time_out)
{
    constexpr weft_duration TIMEOUT = WEFT_MILLISECONDS(5);
    ASSERT_OK(mkfifo("fifo", 0600));
    ASSERT_STATUS(BLOCK_ON(weft_open("fifo", O_WRONLY | O_NONBLOCK, 0), nullptr), -ENXIO);
    ASSERT_STATUS(BLOCK_ON(weft_timeout(weft_open("fifo", O_WRONLY, 0), TIMEOUT), nullptr),
                  -ETIMEDOUT);
    ASSERT_STATUS(BLOCK_ON(weft_timeout(weft_write_file("fifo", "x", 1), TIMEOUT), nullptr),
                  -ETIMEDOUT);
    ASSERT_STATUS(BLOCK_ON(weft_timeout(weft_read_file("fifo", 9), TIMEOUT), nullptr), -ETIMEDOUT);
}

TEST_FILES(the_writer_of_a_fifo_waits_for_its_reader)
{
    ASSERT_OK(mkfifo("fifo", 0600));
    weft_future(void) writer = weft_spawn_on(runtime, weft_write_file("fifo", "text", 4));
    ASSERT_OK(BLOCK_ON(weft_sleep(WEFT_MILLISECONDS(5)), nullptr));
    ck_assert(!weft_task_is_done(writer));
    expect_file(runtime, "fifo", "text");
    ASSERT_OK(BLOCK_ON(writer, nullptr));
}

TEST_FILES(a_write_past_the_size_limit_fails_without_a_signal)
{
    constexpr size_t LIMIT = 1 << 20; /* also applies to the test framework's log */
    static char data[LIMIT + 1];
    struct rlimit previous;
    signal(SIGXFSZ, SIG_DFL);
    ASSERT_OK(getrlimit(RLIMIT_FSIZE, &previous));
    ASSERT_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, previous.rlim_max}));
    ASSERT_STATUS(BLOCK_ON(weft_write_file("file", data, sizeof data), nullptr), -EFBIG);
    weft_stream *file = open_file(runtime, "file", O_WRONLY);
    size_t done;
    ASSERT_STATUS(BLOCK_ON(weft_write_all(file, data, sizeof data, &done), nullptr), -EFBIG);
    ck_assert_uint_eq(done, LIMIT);
    ASSERT_STATUS(BLOCK_ON(weft_write_at(file, "x", 1, LIMIT), nullptr), -EFBIG);
    ASSERT_OK(weft_stream_buffer_writes(file, 16));
    send_text(runtime, file, "abc");
    ASSERT_OK(BLOCK_ON(write_and_close(file, nullptr, 0), nullptr));
    ASSERT_OK(setrlimit(RLIMIT_FSIZE, &previous));
    weft_lost_writes lost_writes = weft_runtime_get_lost_writes(runtime);
    ck_assert(lost_writes.byte_count == 3 && lost_writes.last_error == -EFBIG);
    ASSERT_STATUS(weft_runtime_shutdown(runtime, weft_never()), -EIO);
}

TEST_FILES(a_file_never_takes_the_descriptor_of_a_closed_standard_stream)
{
    int saved_input = dup(STDIN_FILENO);
    ck_assert(saved_input >= 0);
    ASSERT_OK(close(STDIN_FILENO));
    weft_stream *file = open_file(runtime, "file", O_WRONLY | O_CREAT);
    ck_assert_int_gt(weft_stream_fd(file), STDERR_FILENO);
    weft_stream_close(file);
    ASSERT_OK(dup2(saved_input, STDIN_FILENO) | close(saved_input));
}
