/* Descriptors that other processes use too: shared pipes and the standard streams. */
#include "streams.h"

#include <fcntl.h>
#include <stdlib.h>

static int pipe_ends[2];
static int write_count;

/* The fallbacks, from the best to the worst. */
enum tier : uint8_t { TIER_REOPEN, TIER_NOWAIT, TIER_PROBE, TIER_COUNT };
static enum tier tier;

static int restrict_to_tier(enum fallible call)
{
    if (call == FALLIBLE_open && tier > TIER_REOPEN)
        return EACCES;
    if ((call == FALLIBLE_preadv2 || call == FALLIBLE_pwritev2) && tier > TIER_NOWAIT)
        return EOPNOTSUPP;
    return 0;
}

static weft_stream *share_new_pipe(int end_index, int tier_index)
{
    weft_stream *stream;
    tier = (enum tier)tier_index;
    set_fault_policy(restrict_to_tier);
    ASSERT_OK(pipe(pipe_ends));
    ASSERT_OK(weft_stream_share(&stream, pipe_ends[end_index]));
    return stream;
}

static void close_shared_pipe(weft_stream *stream)
{
    weft_stream_close(stream);
    ASSERT_OK(close(pipe_ends[0]) | close(pipe_ends[1]));
}

static int write_between_writes(enum fallible call)
{
    if (call == FALLIBLE_writev || call == FALLIBLE_pwritev2)
        write_count += (int)write(pipe_ends[1], "#", 1);
    return restrict_to_tier(call);
}

TEST_ROUNDS(a_vectored_write_to_a_shared_pipe_is_atomic, TIER_COUNT)
{
    weft_stream *out = share_new_pipe(1, round);
    set_fault_policy(write_between_writes);
    const struct iovec parts[] = {{"[a] ", 4}, {nullptr, 0}, {"text", 4}, {"\n", 1}};
    ASSERT_OK(weft_wait(weft_writev_all(out, parts, 4), nullptr));
    char received[32] = "";
    ck_assert_int_eq(read(pipe_ends[0], received, sizeof received - 1), write_count + 9);
    ck_assert_str_eq(received + write_count, "[a] text\n");
    close_shared_pipe(out);
}

static int stolen_count;

static int read_first(enum fallible call)
{
    if ((call == FALLIBLE_read || call == FALLIBLE_preadv2) && !stolen_count)
        stolen_count = (int)read(pipe_ends[0], &(char){0}, 1);
    return restrict_to_tier(call);
}

TEST_ROUNDS(a_read_of_a_shared_pipe_does_not_block_if_another_reader_takes_the_input, TIER_PROBE)
{
    if (round == TIER_NOWAIT)
        skip_under(QEMU, "it lacks preadv2");
    weft_runtime *runtime = new_runtime(0);
    weft_stream *in = share_new_pipe(0, round);
    bool has_nowait =
        preadv2(pipe_ends[0], &(struct iovec){&(char){0}, 1}, 1, -1, RWF_NOWAIT) < 0 &&
        errno == EAGAIN;
    ck_assert_int_eq(write(pipe_ends[1], "x", 1), 1);
    if (round == TIER_REOPEN || has_nowait) {
        set_fault_policy(read_first);
        ASSERT_STATUS(weft_block_on(runtime, weft_timeout(weft_peek(in, 1), 0), nullptr),
                      -ETIMEDOUT);
        ck_assert_int_eq(stolen_count, 1);
        ck_assert_int_eq(write(pipe_ends[1], "x", 1), 1);
    }
    expect_text(runtime, in, "x");
    close_shared_pipe(in);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

TEST_ROUNDS(using_the_wrong_end_of_a_shared_pipe_fails, TIER_COUNT)
{
    weft_stream *in = share_new_pipe(0, round), *out;
    ASSERT_OK(weft_stream_share(&out, pipe_ends[1]));
    ASSERT_STATUS(weft_wait(weft_write(in, "x", 1), nullptr), -EBADF);
    ASSERT_STATUS(weft_wait(weft_peek(out, 1), nullptr), -EBADF);
    weft_stream_close(out);
    close_shared_pipe(in);
}

/* ---- The standard streams ---- */

static int count_open_standard_fds(void)
{
    int count = 0;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void close_standard_fds(int saved[static 3])
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        saved[fd] = fcntl(fd, F_DUPFD, STDERR_FILENO + 1);
        ASSERT_OK(close(fd));
    }
}

static void restore_standard_fds(const int saved[static 3])
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        ck_assert_int_eq(dup2(saved[fd], fd), fd);
        ASSERT_OK(close(saved[fd]));
    }
}

TEST(closed_standard_streams_stay_closed)
{
    int saved[3];
    ASSERT_OK(pipe(pipe_ends));
    close_standard_fds(saved);
    weft_runtime *runtime = new_runtime(2), *embedded;
    ASSERT_OK(weft_runtime_new(&embedded, &(weft_config){.embedded = true}));
    weft_stream *stream;
    weft_readiness *readiness;
    ASSERT_STATUS(weft_stream_share(&stream, STDIN_FILENO), -EBADF);
    ASSERT_OK(weft_stream_share(&stream, pipe_ends[0]));
    ASSERT_OK(weft_readiness_open(&readiness, pipe_ends[1]));
    ck_assert_int_eq(count_open_standard_fds(), 0);
    weft_readiness_close(readiness);
    close_shared_pipe(stream);
    ASSERT_OK(weft_runtime_destroy(runtime) | weft_runtime_destroy(embedded));
    restore_standard_fds(saved);
}

TEST_ROUNDS(an_adopted_standard_stream_keeps_its_flags_and_its_number, TIER_COUNT)
{
    weft_runtime *runtime = new_runtime(0);
    int saved = dup(STDOUT_FILENO);
    ck_assert_int_ge(saved, 0);
    weft_stream *in = share_new_pipe(0, round), *out;
    ck_assert_int_eq(dup2(pipe_ends[1], STDOUT_FILENO), STDOUT_FILENO);
    ASSERT_OK(close(pipe_ends[0]) | close(pipe_ends[1]));
    ASSERT_OK(weft_stream_adopt(&out, STDOUT_FILENO));
    ck_assert_int_eq(fcntl(STDOUT_FILENO, F_GETFD), 0);
    ck_assert(!(fcntl(STDOUT_FILENO, F_GETFL) & O_NONBLOCK));
    ck_assert_int_eq(weft_stream_take_fd(out), STDOUT_FILENO);

    ASSERT_OK(weft_stream_adopt(&out, STDOUT_FILENO));
    send_text(runtime, out, "x");
    weft_stream_close(out);
    expect_text(runtime, in, "x");
    expect_eof(runtime, in);
    weft_stream_close(in);
    ck_assert_int_eq(dup2(saved, STDOUT_FILENO), STDOUT_FILENO);
    ASSERT_OK(close(saved) | weft_runtime_destroy(runtime));
}
