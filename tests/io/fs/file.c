#include "files.h"

#include <linux/magic.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>

TEST_FILES(a_file_supports_stream_and_positional_operations)
{
    umask(0);
    weft_stream *file = open_file(runtime, "a é", O_RDWR | O_CREAT | O_EXCL);
    ck_assert(fcntl(weft_stream_fd(file), F_GETFD) & FD_CLOEXEC);
    send_text(runtime, file, "one\n");
    ASSERT_OK(weft_stream_buffer_writes(file, 100));
    send_text(runtime, file, "two\n");
    ASSERT_OK(BLOCK_ON(weft_write_at(file, "TW", 2, 4), nullptr)); /* after what was buffered */
    send_text(runtime, file, "end");
    ASSERT_OK(BLOCK_ON(weft_sync(file), nullptr));
    expect_file(runtime, "a é", "one\nTWo\nend");

    char buffer[32];
    size_t count;
    struct stat metadata;
    ASSERT_OK(BLOCK_ON(weft_read_at(file, buffer, sizeof buffer, 8), &count));
    ck_assert(count == 3 && !memcmp(buffer, "end", 3));
    ASSERT_OK(BLOCK_ON(weft_read_at(file, buffer, sizeof buffer, 1ULL << 33), &count));
    ck_assert_uint_eq(count, 0);
    ASSERT_STATUS(BLOCK_ON(weft_read_at(file, buffer, 1, UINT64_MAX), nullptr), -EINVAL);
    ASSERT_OK(BLOCK_ON(weft_fstat(file), &metadata));
    ck_assert(metadata.st_size == 11 && (metadata.st_mode & 0777) == 0640);
    weft_stream_close(file);

    file = open_file(runtime, "a é", O_RDONLY);
    weft_bytes line;
    weft_contents remainder;
    ASSERT_OK(BLOCK_ON(weft_read_line(file, 9), &line));
    ck_assert_str_eq(line.data, "one");
    ASSERT_STATUS(BLOCK_ON(weft_read_to_end(file, 6), nullptr), -EMSGSIZE);
    ASSERT_OK(BLOCK_ON(weft_read_to_end(file, 7), &remainder));
    ck_assert_str_eq(remainder.data, "TWo\nend");
    weft_contents_free(&remainder);
    ASSERT_STATUS(BLOCK_ON(weft_write_all(file, "x", 1), nullptr), -EBADF);
    ASSERT_OK(close(weft_stream_take_fd(file)));
}

TEST_FILES(a_large_file_reads_back_intact_cached_or_not)
{
    constexpr size_t SIZE = 5000001;
    char *bytes = make_test_data(SIZE), *received = malloc(SIZE);
    ASSERT_OK(BLOCK_ON(weft_write_file("large", bytes, SIZE), nullptr));
    weft_stream *file = open_file(runtime, "large", O_RDONLY),
                *copy = open_file(runtime, "copy", O_WRONLY | O_CREAT);
    for (int is_evicted = 0; is_evicted < 2; is_evicted++) {
        size_t count;
        ASSERT_OK(BLOCK_ON(weft_read_at(file, memset(received, 0, SIZE), SIZE, 0), &count));
        ck_assert(count == SIZE && !memcmp(bytes, received, SIZE));
        ASSERT_OK(BLOCK_ON(weft_sync(file), nullptr));
        ASSERT_OK(posix_fadvise(weft_stream_fd(file), 1 << 20, 0, POSIX_FADV_DONTNEED));
    }
    ASSERT_OK(BLOCK_ON(weft_copy(file, copy), nullptr));
    weft_contents contents;
    ASSERT_STATUS(BLOCK_ON(weft_read_file("copy", SIZE - 1), nullptr), -EMSGSIZE);
    ASSERT_OK(BLOCK_ON(weft_read_file("copy", SIZE_MAX), &contents));
    ck_assert(contents.size == SIZE && !memcmp(bytes, contents.data, SIZE));
    weft_contents_free(&contents);
    weft_stream_close(file);
    weft_stream_close(copy);
    free(bytes);
    free(received);
}

TEST_FILES(a_cached_read_needs_no_thread_where_the_file_system_allows_it)
{
    ASSERT_OK(BLOCK_ON(weft_write_file("small", "text", 4), nullptr));
    weft_stream *file = open_file(runtime, "small", O_RDONLY);
    char buffer[8];
    struct statfs file_system;
    bool supports_cached_read =
        preadv2(weft_stream_fd(file), &(struct iovec){buffer, 1}, 1, 0, RWF_NOWAIT) == 1 ||
        (statfs(".", &file_system) == 0 && file_system.f_type == TMPFS_MAGIC);
    /* With no runtime, a read that needs the pool fails. */
    ASSERT_STATUS(weft_wait(weft_read_to_end(file, 9), nullptr), supports_cached_read ? 0 : -ENXIO);
    weft_stream_close(file);
}

TEST_FILES(directory_entries_are_created_listed_renamed_and_removed)
{
    ASSERT_OK(BLOCK_ON(weft_make_directory("d", 0777), nullptr));
    ASSERT_STATUS(BLOCK_ON(weft_make_directory("d", 0777), nullptr), -EEXIST);
    weft_listing listing;
    ASSERT_OK(BLOCK_ON(weft_list_directory("d"), &listing));
    ck_assert_uint_eq(listing.count, 0);
    ASSERT_OK(BLOCK_ON(weft_write_file("d/old", "long text", 9), nullptr));
    ASSERT_OK(BLOCK_ON(weft_write_file("d/old", "text", 4), nullptr));
    ASSERT_OK(BLOCK_ON(weft_rename("d/old", "d/b\n"), nullptr));
    ASSERT_OK(symlink("b\n", "d/c") | mkdir("d/.a", 0777));
    expect_file(runtime, "d/c", "text");

    struct stat followed, link;
    ASSERT_OK(BLOCK_ON(weft_stat("d/c"), &followed));
    ASSERT_OK(BLOCK_ON(weft_lstat("d/c"), &link));
    ck_assert(S_ISREG(followed.st_mode) && S_ISLNK(link.st_mode));
    ASSERT_OK(BLOCK_ON(weft_list_directory("d"), &listing));
    const weft_entry expected[] = {{".a", DT_DIR}, {"b\n", DT_REG}, {"c", DT_LNK}};
    ck_assert_uint_eq(listing.count, 3);
    ASSERT_STATUS(BLOCK_ON(weft_remove("d"), nullptr), -ENOTEMPTY);
    ASSERT_OK(chdir("d"));
    for (size_t i = 0; i < 3; i++) {
        ck_assert(!strcmp(listing.entries[i].name, expected[i].name) &&
                  listing.entries[i].type == expected[i].type);
        ASSERT_OK(BLOCK_ON(weft_remove(listing.entries[i].name), nullptr));
    }
    weft_listing_free(&listing);
}

TEST_FILES(errors_including_enospc_are_reported)
{
    ASSERT_STATUS(BLOCK_ON(weft_open("missing", O_RDONLY, 0), nullptr), -ENOENT);
    ASSERT_STATUS(BLOCK_ON(weft_read_file("missing", 9), nullptr), -ENOENT);
    ASSERT_STATUS(BLOCK_ON(weft_list_directory(""), nullptr), -ENOENT);
    ASSERT_STATUS(BLOCK_ON(weft_rename("missing", "other"), nullptr), -ENOENT);
    ASSERT_STATUS(BLOCK_ON(weft_read_file(".", SIZE_MAX), nullptr), -EISDIR);
    ASSERT_STATUS(BLOCK_ON(weft_read_file("/dev/zero", 100000), nullptr), -EMSGSIZE);
    ASSERT_STATUS(BLOCK_ON(weft_write_file("/dev/full", "x", 1), nullptr), -ENOSPC);
    weft_stream *full = open_file(runtime, "/dev/full", O_WRONLY),
                *directory = open_file(runtime, ".", O_RDONLY);
    ASSERT_STATUS(BLOCK_ON(weft_write_all(full, "x", 1), nullptr), -ENOSPC);
    ASSERT_STATUS(BLOCK_ON(weft_write_at(full, "x", 1, 0), nullptr), -ENOSPC);
    ASSERT_STATUS(BLOCK_ON(weft_peek(directory, 1), nullptr), -EISDIR);
    weft_stream_close(full);
    weft_stream_close(directory);

    weft_contents maps; /* its st_size is 0 */
    ASSERT_OK(BLOCK_ON(weft_read_file("/proc/self/maps", SIZE_MAX), &maps));
    ck_assert(maps.size > 1000 && strlen(maps.data) == maps.size);
    weft_contents_free(&maps);
}

TEST_FILES(a_fifo_blocks_no_thread)
{
    ASSERT_OK(mkfifo("fifo", 0600));
    weft_stream *in = open_file(runtime, "fifo", O_RDONLY), *out;
    ASSERT_STATUS(BLOCK_ON(weft_timeout(weft_peek(in, 1), 1000), nullptr),
                  -ETIMEDOUT); /* with no writer yet */
    out = open_file(runtime, "fifo", O_WRONLY);
    ASSERT_STATUS(BLOCK_ON(weft_read_at(in, (char[1]){0}, 1, 0), nullptr), -ESPIPE);
    send_text(runtime, out, "x");
    expect_text(runtime, in, "x");
    weft_stream_close(out);
    expect_eof(runtime, in);

    signal(SIGPIPE, SIG_DFL);
    static char large_data[1 << 20];
    weft_future(void) writer =
        weft_spawn_on(runtime, weft_write_file("fifo", large_data, sizeof large_data));
    while (read(weft_stream_fd(in), (char[1]){0}, 1) != 1)
        ASSERT_OK(BLOCK_ON(weft_sleep(WEFT_MILLISECONDS(1)), nullptr));
    weft_stream_close(in);
    ASSERT_STATUS(BLOCK_ON(writer, nullptr), -EPIPE);
}

static WEFT_ASYNC(void, use_files, (), ((weft_stream *, file, weft_stream_close)))
{
    WEFT_TRY(weft_write_file("f", "text", 4));
    WEFT_TRY(my->file, weft_open("f", O_RDWR, 0));
    WEFT_TRY(weft_write_at(my->file, "T", 1, 0));
    WEFT_TRY(weft_read_to_end(my->file, 9));
    WEFT_TRY(weft_read_file("f", 9));
    WEFT_TRY(weft_list_directory("."));
}
WEFT_END

TEST_FILES(nothing_leaks_on_allocation_failure_or_timeout)
{
    int status = -ENOMEM;
    for (long allocation_limit = 0; status == -ENOMEM; allocation_limit++) {
        limit_allocations(allocation_limit);
        status = BLOCK_ON(use_files(), nullptr);
        limit_allocations(NO_LIMIT);
    }
    ASSERT_OK(status);
    for (weft_duration timeout = 0; timeout < 300000; timeout += 1500) {
        status = BLOCK_ON(weft_timeout(use_files(), timeout), nullptr);
        ck_assert(status == 0 || status == -ETIMEDOUT);
    }
}

/* ---- Shared descriptors ---- */

TEST_ROUNDS(a_shared_descriptor_stays_blocking_and_its_waits_can_be_cancelled, 3)
{
    constexpr size_t SIZE = 1000000;
    int ends[2];
    struct termios raw = {0};
    cfmakeraw(&raw);
    ASSERT_OK(round == 0   ? pipe(ends)
              : round == 1 ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends)
                           : openpty(&ends[0], &ends[1], nullptr, &raw, nullptr));
    weft_runtime *runtime = new_runtime(1);
    weft_stream *in, *out;
    ASSERT_STATUS(weft_stream_share(&in, -1), -EBADF);
    ASSERT_OK(weft_stream_share(&in, ends[0]) | weft_stream_share(&out, ends[1]));
    ck_assert(!((fcntl(ends[0], F_GETFL) | fcntl(ends[1], F_GETFL)) & O_NONBLOCK));

    char *bytes = make_test_data(SIZE), *received = malloc(SIZE);
    size_t done;
    ASSERT_STATUS(
        BLOCK_ON(weft_timeout(weft_write_all(out, bytes, SIZE, &done), WEFT_MILLISECONDS(20)),
                 nullptr),
        -ETIMEDOUT);
    ASSERT_OK(BLOCK_ON(weft_try_join(weft_write_all(out, bytes + done, SIZE - done),
                                     weft_read_exact(in, received, SIZE)),
                       nullptr));
    ck_assert(!memcmp(bytes, received, SIZE));

    weft_future(weft_bytes) pending = weft_spawn_on(runtime, weft_read_line(in, 9));
    ASSERT_OK(BLOCK_ON(weft_sleep(WEFT_MILLISECONDS(1)), nullptr));
    ASSERT_OK(weft_runtime_destroy(runtime));
    ASSERT_STATUS(weft_wait(pending, nullptr), -ECANCELED);
    weft_stream_close(in);
    weft_stream_close(out);
    ASSERT_OK(close(ends[0]) | close(ends[1]));
    free(bytes);
    free(received);
}

static WEFT_ASYNC(void, write_lines, ((weft_stream *, out)))
{
    for (;;)
        WEFT_TRY(weft_write_all(my->out, "a line, which a terminal makes longer..\n", 40));
}
WEFT_END

TEST(lines_to_a_stalled_terminal_do_not_block_the_worker)
{
    int master, slave;
    ASSERT_OK(openpty(&master, &slave, nullptr, nullptr, nullptr));
    weft_runtime *runtime = new_runtime(0);
    weft_stream *out;
    ASSERT_OK(weft_stream_share(&out, slave));
    ASSERT_STATUS(BLOCK_ON(weft_timeout(write_lines(out), WEFT_MILLISECONDS(100)), nullptr),
                  -ETIMEDOUT);
    weft_stream_close(out);
    weft_runtime_destroy(runtime);
    ASSERT_OK(close(master) | close(slave));
}
