/* Copies whose destination fails, or that never have to wait. */
#include "streams.h"

#include <fcntl.h>
#include <stdlib.h>

constexpr size_t UPLOAD_SIZE = 2000000;

TEST_LINKS(copy_both_delivers_a_reply_from_a_peer_that_it_cannot_write_to, DUPLEX_KIND_COUNT)
{
    constexpr size_t REPLY_SIZE = 8;
    weft_stream *client, *front;
    ASSERT_OK(weft_stream_pair(&client, &front, REPLY_SIZE / 2)); /* so that the reply stalls */
    send_text(link->runtime, link->out, "unread");
    send_text(link->runtime, link->in, "refused\n");
    weft_stream_close(weft_take(link->in));
    ASSERT_OK(RUN(weft_hung_up(link->out), nullptr));
    send_text(link->runtime, client, "more");

    weft_copied copied;
    struct probe proxy;
    ASSERT_PENDING(
        PROBE_ON(link->runtime, &proxy, weft_copy_both(front, link->out, &copied), nullptr));
    expect_text(link->runtime, client, "refu");
    int status = probe_finish(&proxy, nullptr);
    ck_assert(status == -EPIPE || status == -ECONNRESET);
    expect_text(link->runtime, client, "sed\n");
    ck_assert(copied.a_to_b == 0 && copied.b_to_a == REPLY_SIZE);
    expect_text(link->runtime, front, "more");
    weft_stream_close(client);
    weft_stream_close(front);
}

TEST(copy_both_unblocks_a_sender_that_reads_the_reply_only_after_its_upload)
{
    weft_runtime *runtime = new_runtime(1);
    weft_stream *client, *front, *back, *server;
    ASSERT_OK(weft_stream_pair(&client, &front, 4096) | weft_stream_pair(&back, &server, 8192));
    char *data = make_test_data(UPLOAD_SIZE), reply[8192];
    ASSERT_OK(weft_wait(write_and_close(server, data, sizeof reply), nullptr));
    weft_future(void) proxy = weft_spawn_on(runtime, weft_copy_both(front, back));
    ASSERT_OK(weft_wait(weft_write_all(client, data, UPLOAD_SIZE), nullptr));
    ASSERT_OK(weft_wait(weft_read_exact(client, reply, sizeof reply), nullptr));
    ck_assert(!memcmp(reply, data, sizeof reply));
    ASSERT_STATUS(weft_wait(proxy, nullptr), -EPIPE);
    weft_stream_close(client);
    weft_stream_close(front);
    weft_stream_close(back);
    ASSERT_OK(weft_runtime_destroy(runtime));
    free(data);
}

TEST_LINKS(copy_both_ends_at_a_reset_although_the_other_peer_is_idle, LINK_MEMORY)
{
    weft_stream *client, *front;
    ASSERT_OK(weft_stream_pair(&client, &front, 8));
    send_text(link->runtime, link->out, "unread");
    weft_stream_close(weft_take(link->in));
    ASSERT_STATUS(RUN(weft_copy_both(front, link->out), nullptr), -ECONNRESET);
    weft_stream_close(client);
    weft_stream_close(front);
}

TEST_RUNTIMES(a_copy_that_never_waits_obeys_a_timeout)
{
    weft_stream *from, *to;
    ASSERT_OK(weft_stream_adopt(&from, open("/dev/zero", O_RDONLY)));
    ASSERT_OK(weft_stream_adopt(&to, open("/dev/null", O_WRONLY)));
    for (int is_spawned = 0; is_spawned < 2; is_spawned++) {
        uint64_t done;
        weft_future(void) copy = weft_timeout(weft_copy(from, to, &done), WEFT_MILLISECONDS(5));
        ASSERT_STATUS(
            weft_block_on(runtime, is_spawned ? weft_spawn_on(runtime, copy) : copy, nullptr),
            -ETIMEDOUT);
        ck_assert_uint_gt(done, 0);
    }
    weft_stream_close(from);
    weft_stream_close(to);
}
