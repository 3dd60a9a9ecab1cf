/* Passes NULL_POINTER wherever a macro takes a null pointer. It is built with NULL and nullptr. */
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

#ifndef NULL_POINTER
#define NULL_POINTER nullptr
#endif

static weft_local(char *) key;

static int poll_ready(void *state, weft_context *cx, void *result)
{
    (void)state;
    (void)cx;
    (void)result;
    return 0;
}

static const weft_future_vtable ready_vtable = {
    .poll = poll_ready, .self = WEFT_TYPE(weft_future_header, NULL_POINTER)};

static inline WEFT_FORKABLE(bool, is_null, ((char *, pointer)));
static inline bool is_null(char *pointer)
{
    WEFT_FORKS(forks, is_null, 1);
    if (!pointer)
        return true;
    WEFT_FORK(fork, is_null, NULL_POINTER);
    WEFT_FORK_AT(forks, 0, NULL_POINTER);
    bool is_first_null = WEFT_JOIN(fork);
    return WEFT_JOIN(forks, 0) && is_first_null;
}

static WEFT_ASYNC((char *, free), read_local, ((char *, argument, free)))
{
    if (my->argument || *weft_local_get(&key))
        WEFT_FAIL(-EINVAL);
    WEFT_RETURN(NULL_POINTER);
}
WEFT_END

static WEFT_ASYNC(void, use_values, (), char *text; bool flag; weft_scope scope;)
{
    WEFT_SCOPE(&my->scope, .on_error = NULL_POINTER, .user = NULL_POINTER);
    WEFT_TRY(my->text, weft_ready(char *, NULL_POINTER));
    WEFT_TRY(my->text, weft_with_local(&key, NULL_POINTER, read_local(NULL_POINTER)));
    WEFT_TRY(weft_poll_fn(void, poll_ready, NULL_POINTER));
    WEFT_TRY(weft_as_future(void, weft_future_new(&ready_vtable)));
    WEFT_TRY(my->flag, weft_compute(is_null, NULL_POINTER));
    WEFT_CHECK(my->flag && is_null("text") ? 0 : -EINVAL);
    WEFT_TRY(weft_timeout(weft_yield(), WEFT_SECONDS(60), NULL_POINTER));
    WEFT_TRY(weft_timeout_at(weft_yield(), weft_never(), NULL_POINTER));
    WEFT_TRY(weft_spawn_on(NULL_POINTER, weft_yield()));
    WEFT_TRY(weft_spawn_pinned_on(NULL_POINTER, weft_yield()));
    WEFT_TRY(weft_spawn_blocking_on(NULL_POINTER, weft_yield()));
}
WEFT_END

static void expect_status(int status, int expected, int line)
{
    if (status != expected)
        printf("line %d: status is %d, expected %d\n", line, status, expected);
}
#define EXPECT_STATUS(status, expected) expect_status(status, expected, __LINE__)
#define EXPECT_RESULT(future, expected)                                                            \
    EXPECT_STATUS(weft_block_on(runtime, future, NULL_POINTER), expected)

static void use_results(weft_runtime *runtime)
{
    weft_context cx = {.runtime = NULL_POINTER};
    EXPECT_STATUS(weft_poll(weft_ready(int, 1), &cx, NULL_POINTER), 0);
    EXPECT_STATUS(weft_cancel(weft_pending(int), &cx, NULL_POINTER), -ECANCELED);
    EXPECT_STATUS(weft_wait(weft_yield(), NULL_POINTER), 0);
    EXPECT_STATUS(weft_wait_on(NULL_POINTER, weft_ready(int, 1), NULL_POINTER), 0);

    weft_future(int) futures[] = {weft_ready(int, 1), weft_ready(int, 2)};
    EXPECT_RESULT(weft_try_join_all(futures, 2, NULL_POINTER), 0);

    weft_completion(void) completion;
    weft_future(void) completed;
    EXPECT_STATUS(weft_completion_new(&completion, &completed, NULL_POINTER), 0);
    weft_complete(completion, NULL_POINTER);
    EXPECT_RESULT(completed, 0);
}

static void use_null_futures(weft_runtime *runtime)
{
    EXPECT_RESULT(weft_as_future(int, NULL_POINTER), -ENOMEM);
    EXPECT_RESULT((weft_future(int))NULL_POINTER, -ENOMEM);
    EXPECT_RESULT(weft_join(weft_yield(), NULL_POINTER), -ENOMEM);
    EXPECT_RESULT(weft_try_join(NULL_POINTER, weft_yield()), -ENOMEM);
    EXPECT_RESULT(weft_select(weft_yield(), NULL_POINTER), -ENOMEM);
    EXPECT_RESULT(weft_select_biased(NULL_POINTER), -ENOMEM);
    EXPECT_RESULT(weft_first_ok(weft_ready(int, 1), NULL_POINTER), -ENOMEM);
}

static void use_channels(void)
{
    weft_sender(int) senders[5];
    weft_receiver(int) receivers[5];
    int initial = 1;
    EXPECT_STATUS(weft_channel_bounded(&senders[0], &receivers[0], 1, NULL_POINTER), 0);
    EXPECT_STATUS(weft_channel_unbounded(&senders[1], &receivers[1], NULL_POINTER), 0);
    EXPECT_STATUS(weft_channel_oneshot(&senders[2], &receivers[2], NULL_POINTER), 0);
    EXPECT_STATUS(weft_channel_broadcast(&senders[3], &receivers[3], 1, NULL_POINTER, NULL_POINTER),
                  0);
    EXPECT_STATUS(
        weft_channel_watch(&senders[4], &receivers[4], &initial, NULL_POINTER, NULL_POINTER), 0);
    for (int i = 0; i < 5; i++) {
        weft_channel_close(senders[i]);
        weft_channel_close(receivers[i]);
    }
    weft_channel_shut(NULL_POINTER);
    weft_channel_close(NULL_POINTER);
}

static void use_empty_buffers(weft_runtime *runtime)
{
    weft_stream *a, *b;
    EXPECT_STATUS(weft_stream_pair(&a, &b, 1), 0);
    EXPECT_RESULT(weft_read_exact(a, NULL_POINTER, 0, NULL_POINTER), 0);
    EXPECT_RESULT(weft_write_all(a, NULL_POINTER, 0, NULL_POINTER), 0);
    EXPECT_RESULT(weft_writev_all(a, NULL_POINTER, 0, NULL_POINTER), 0);
    weft_stream_close(a);
    weft_stream_close(b);
}

/* These need only compile. */
void use_optional_arguments(weft_stream *stream, weft_listener *listener, weft_datagram *socket,
                            const weft_address *address, const weft_command *command,
                            const weft_reducer *reducer, weft_sender(int) sender, int *result)
{
    weft_discard(weft_copy(stream, stream, NULL_POINTER));
    weft_discard(weft_copy_both(stream, stream, NULL_POINTER));
    weft_discard(weft_connect(address, NULL_POINTER));
    weft_discard(weft_connect_host("localhost", 1, NULL_POINTER));
    weft_discard(weft_accept(listener, NULL_POINTER));
    weft_discard(weft_datagram_send(socket, NULL_POINTER, 0, NULL_POINTER));
    weft_discard(weft_datagram_recv(socket, NULL_POINTER, 0, NULL_POINTER));
    weft_discard(weft_process_run(command, NULL_POINTER, 0, 1));
    weft_discard(weft_parallel_reduce(0, 1, reducer, NULL_POINTER, result));
    weft_discard(weft_send_batch(sender, NULL_POINTER, 0));
    EXPECT_STATUS(weft_listen(&listener, address, NULL_POINTER), 0);
    EXPECT_STATUS(weft_datagram_open(&socket, NULL_POINTER, address, NULL_POINTER), 0);
    EXPECT_STATUS(weft_datagram_open(&socket, address, NULL_POINTER), 0);
}

static weft_future(void) run_checks(void)
{
    weft_runtime *runtime;
    if (weft_runtime_new(&runtime, NULL_POINTER) != 0)
        return NULL_POINTER;
    use_results(runtime);
    use_null_futures(runtime);
    use_channels();
    use_empty_buffers(runtime);
    weft_runtime_destroy(runtime);
    return use_values();
}

WEFT_MAIN(run_checks(), .allocator = NULL_POINTER, .resolve = NULL_POINTER)
