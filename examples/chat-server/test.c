/* Sessions over in-memory streams, in virtual time. Each scenario also goes through both sweeps. */
#include <stdio.h>
#include <string.h>

#include "client.h"

constexpr int CLIENT_COUNT = 3;
constexpr int PIPE_SIZE = 16; /* shorter than a line, so that writes stop half way */

static const struct limits limits = {
    .line_size = 40,
    .outbox_lines = 4,
    .drain_time = WEFT_SECONDS(2),
    .burst_lines = 3,
    .line_cost = WEFT_SECONDS(1),
    .idle_time = WEFT_SECONDS(300),
    .grace_time = WEFT_SECONDS(2),
};

/* What a test sees: the far end of each of three sessions, which start in the lobby. */
struct fixture {
    struct chat chat;
    weft_scope *sessions;
    weft_stream *clients[CLIENT_COUNT];
};

struct test {
    const char *name;
    weft_future(void) (*run)(struct fixture *fixture);
};

#define ANN my->fixture->clients[0]
#define BOB my->fixture->clients[1]
#define CAT my->fixture->clients[2]

#define SEND(stream, text) WEFT_TRY(weft_write_text(stream, text "\n"))
#define EXPECT_LINE(stream, text) WEFT_TRY(expect_line(stream, text))

static WEFT_ASYNC(void, expect_line, ((weft_stream *, stream), (const char *, text)), weft_bytes actual;)
{
    WEFT_TRY(my->actual, weft_read_line(my->stream, 100));
    WEFT_CHECK(strcmp(my->actual.data, my->text) == 0 ? 0 : -EPROTO);
}
WEFT_END

static int count_seconds(weft_instant start)
{
    return (int)((weft_between(start, weft_now()) + WEFT_SECONDS(0.5)) / WEFT_SECONDS(1));
}

static WEFT_ASYNC(void, lines_reach_the_rest_of_the_room, ((struct fixture *, fixture)))
{
    SEND(CAT, "/join attic");
    EXPECT_LINE(CAT, "* you are in attic");
    SEND(ANN, "/name ann");
    EXPECT_LINE(ANN, "* you are ann");
    SEND(ANN, "hello\033\r");
    EXPECT_LINE(BOB, "ann: hello?");
    SEND(ANN, "/name two words");
    EXPECT_LINE(ANN, "* try /name NAME, /join ROOM or /quit");
    SEND(CAT, "/quit");
    EXPECT_LINE(CAT, "* bye");
}
WEFT_END

static WEFT_ASYNC(void, empty_rooms_are_freed, ((struct fixture *, fixture)), int i;)
{
    for (; my->i < CLIENT_COUNT; my->i++) {
        WEFT_CHECK(LIST_EMPTY(&my->fixture->chat.rooms.all) ? -EPROTO
                                                            : 0); /* unless memory ran out */
        SEND(my->fixture->clients[my->i], "/join attic\n/join attic\n/quit");
        EXPECT_LINE(my->fixture->clients[my->i], "* you are in attic");
        EXPECT_LINE(my->fixture->clients[my->i], "* you are in attic");
        EXPECT_LINE(my->fixture->clients[my->i], "* bye");
    }
    weft_expect(LIST_EMPTY(&my->fixture->chat.rooms.all));
}
WEFT_END

static WEFT_ASYNC(void, a_burst_is_free_and_then_lines_wait, ((struct fixture *, fixture)),
                  weft_instant start; int i;)
{
    WEFT_TRY(weft_sleep(WEFT_SECONDS(100))); /* earns no more than a bucketful */
    my->start = weft_now();
    for (my->i = 1; my->i <= 6; my->i++) {
        SEND(ANN, "x");
        EXPECT_LINE(BOB, "guest0: x");
        EXPECT_LINE(CAT, "guest0: x");
        weft_expect(count_seconds(my->start) == (my->i <= 3 ? 0 : my->i - 3));
    }
}
WEFT_END

static WEFT_ASYNC(void, a_long_line_ends_the_session, ((struct fixture *, fixture)))
{
    SEND(ANN, "0123456789012345678901234567890123456789");
    EXPECT_LINE(BOB, "guest0: 0123456789012345678901234567890123456789");
    SEND(ANN, "0123456789012345678901234567890123456789!");
    EXPECT_LINE(ANN, "* bye: line too long");
}
WEFT_END

/* Ann sends until Cat, who does not read, is `outbox_lines` behind, and then sends one more. */
static WEFT_ASYNC(void, congest_room, ((struct fixture *, fixture)), size_t i;)
{
    for (; my->i < limits.outbox_lines; my->i++) {
        SEND(ANN, "is anyone there?");
        EXPECT_LINE(BOB, "guest0: is anyone there?");
    }
    SEND(ANN, "last");
}
WEFT_END

static WEFT_ASYNC(void, a_slow_reader_is_dropped, ((struct fixture *, fixture)), weft_instant start; int delay_seconds; size_t i;)
{
    WEFT_TRY(congest_room(my->fixture));
    my->start = weft_now();
    EXPECT_LINE(CAT, "guest0: is anyone there?"); /* partial progress does not extend drain_time */
    EXPECT_LINE(BOB, "guest0: last");
    my->delay_seconds = count_seconds(my->start);
    for (my->i = 1; my->i < limits.outbox_lines; my->i++)
        EXPECT_LINE(CAT, "guest0: is anyone there?");
    EXPECT_LINE(CAT, "* bye: you read too slowly");
    weft_expect(my->delay_seconds == 2);
}
WEFT_END

static WEFT_ASYNC(void, senders_wait_for_a_reader_that_catches_up, ((struct fixture *, fixture)),
                  size_t i;)
{
    WEFT_TRY(congest_room(my->fixture));
    WEFT_TRY(weft_sleep(WEFT_SECONDS(1.5)));
    for (; my->i < limits.outbox_lines; my->i++)
        EXPECT_LINE(CAT, "guest0: is anyone there?");
    EXPECT_LINE(CAT, "guest0: last");
    EXPECT_LINE(BOB, "guest0: last");
    WEFT_TRY(weft_sleep(limits.drain_time));
    SEND(CAT, "/quit");
    EXPECT_LINE(CAT, "* bye");
}
WEFT_END

static WEFT_ASYNC(void, silence_times_out, ((struct fixture *, fixture)), weft_instant start;)
{
    my->start = weft_now();
    WEFT_TRY(weft_sleep(WEFT_SECONDS(200)));
    SEND(ANN, "/name ann");
    EXPECT_LINE(ANN, "* you are ann");
    EXPECT_LINE(BOB, "* bye: idle for too long");
    weft_expect(count_seconds(my->start) == 300);
    EXPECT_LINE(ANN, "* bye: idle for too long");
    weft_expect(count_seconds(my->start) == 500);
}
WEFT_END

static WEFT_ASYNC(void, a_shutdown_tells_all_and_waits_for_none, ((struct fixture *, fixture)),
                  weft_instant start;)
{
    SEND(ANN, "this is half written");
    WEFT_TRY(weft_sleep(WEFT_SECONDS(1)));
    my->start = weft_now();
    weft_scope_cancel(my->fixture->sessions);
    EXPECT_LINE(ANN, "* bye: the server is shutting down");
    EXPECT_LINE(BOB, "guest0: this is half written");
    EXPECT_LINE(BOB, "* bye: the server is shutting down");
    WEFT_TRY(weft_scope_join(my->fixture->sessions)); /* Cat never reads */
    weft_expect(count_seconds(my->start) == 2);
}
WEFT_END

static WEFT_ASYNC(void, scenario, ((void *, user)), struct fixture fixture; weft_scope sessions;
                  weft_stream *near; unsigned i;)
{
    my->fixture = (struct fixture){.chat = {limits, ROOMS_INIT}, .sessions = &my->sessions};
    WEFT_SCOPE(&my->sessions, .supervise = true);
    for (; my->i < CLIENT_COUNT; my->i++) {
        WEFT_CHECK(weft_stream_pair(&my->near, &my->fixture.clients[my->i], PIPE_SIZE));
        weft_scope_spawn(&my->sessions, serve_client(&my->fixture.chat, my->near, my->i));
        EXPECT_LINE(my->fixture.clients[my->i], "* you are in lobby");
    }
    WEFT_TRY(((struct test *)my->user)->run(&my->fixture));
}
WEFT_FINALLY
{
    for (int i = 0; i < CLIENT_COUNT; i++)
        weft_stream_close(my->fixture.clients[i]);
}
WEFT_END

/* A session with no memory hangs up, which fails the script. Leaks and deadlocks still count. */
static int allow_hang_ups(void *, int status, const weft_test_progress *run)
{
    bool hung_up = status == -ENODATA || status == -EPIPE || status == -EPROTO;
    return run->point && (hung_up || status == -ENOMEM) ? 0 : status;
}

#define TEST(function) {.name = #function, .run = function}

int main(void)
{
    struct test tests[] = {
        TEST(lines_reach_the_rest_of_the_room),
        TEST(empty_rooms_are_freed),
        TEST(a_burst_is_free_and_then_lines_wait),
        TEST(a_long_line_ends_the_session),
        TEST(a_slow_reader_is_dropped),
        TEST(senders_wait_for_a_reader_that_catches_up),
        TEST(silence_times_out),
        TEST(a_shutdown_tells_all_and_waits_for_none),
    };
    int failures = 0;
    for (struct test *test = tests; test < tests + sizeof tests / sizeof *tests; test++) {
        weft_test_options plain = {.user = test, .seeds = 200};
        weft_test_options cancelling = {.user = test, .seeds = 3};
        weft_test_options failing_allocations = {.user = test, .seeds = 3, .check = allow_hang_ups};
        bool ok = weft_test_run(scenario, &plain) == 0 &&
                  weft_test_cancellation(scenario, &cancelling) == 0 &&
                  weft_test_allocation(scenario, &failing_allocations) == 0;
        printf("%s %s\n", ok ? "ok  " : "FAIL", test->name);
        failures += !ok;
    }
    return failures != 0;
}
