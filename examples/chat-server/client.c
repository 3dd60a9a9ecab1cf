#include "client.h"

#include <stdio.h>
#include <string.h>

constexpr size_t MAX_LINES_PER_WRITE = 64;

struct client {
    struct chat *chat;
    weft_stream *stream;
    char name[MAX_NAME + 1];
    weft_instant bucket_full_at;
    struct member member;
    weft_receiver(struct message *) pending; /* the other end of member.outbox */
    /* Kept here so that a goodbye can finish a line that was cancelled half way. */
    struct message *batch[MAX_LINES_PER_WRITE];
    struct iovec parts[MAX_LINES_PER_WRITE]; /* the unwritten bytes of each */
    size_t batch_count;
    size_t written_count; /* lines of the batch that are written, and closed */
};

WEFT_DEFINE_TYPE(message_type, struct message *, message_close);

static void client_destroy(struct client *client)
{
    for (size_t i = client->written_count; i < client->batch_count; i++)
        message_close(client->batch[i]);
    weft_channel_close(client->member.outbox);
    weft_channel_close(client->pending);
}

/* ---- Commands ---- */

/* These two consume the message, which is NULL if there was no memory for it. */
static int reply(struct client *client, struct message *message)
{
    if (!message)
        return -ENOMEM;
    rooms_post(&client->chat->rooms, &client->member, message);
    message_close(message);
    return 0;
}

static int broadcast_to_room(struct client *client, struct message *message)
{
    if (!message)
        return -ENOMEM;
    rooms_broadcast(&client->chat->rooms, &client->member, message);
    message_close(message);
    return 0;
}

static int join(struct client *client, const char *room)
{
    int status = rooms_join(&client->chat->rooms, &client->member, room);
    return status < 0 ? status : reply(client, message_new("* you are in %s\n", room));
}

static int set_name(struct client *client, const char *name)
{
    snprintf(client->name, sizeof client->name, "%s", name);
    return reply(client, message_new("* you are %s\n", name));
}

/* The word after `prefix`, or NULL unless the line is just that. */
static const char *parse_word_after(const char *prefix, const char *line)
{
    if (strncmp(line, prefix, strlen(prefix)) != 0)
        return nullptr;
    const char *word = line + strlen(prefix);
    return *word && strlen(word) <= MAX_NAME && !strchr(word, ' ') ? word : nullptr;
}

static int handle_line(struct client *client, weft_bytes line)
{
    /* Control characters would reach other people's terminals. */
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)line.data[i] < ' ' || line.data[i] == 0x7f)
            line.data[i] = '?';

    const char *word;
    if (line.data[0] != '/')
        return broadcast_to_room(client, message_new("%s: %s\n", client->name, line.data));
    if ((word = parse_word_after("/name ", line.data)))
        return set_name(client, word);
    if ((word = parse_word_after("/join ", line.data)))
        return join(client, word);
    return reply(client, message_new("* try /name NAME, /join ROOM or /quit\n"));
}

/* ---- Reading and writing ---- */

/* Takes a token, and returns when it may be spent. The whole bucket is one instant. */
static weft_instant take_token(struct client *client)
{
    const struct limits *limits = &client->chat->limits;
    weft_instant now = weft_now();
    if (weft_between(client->bucket_full_at, now) > 0)
        client->bucket_full_at = now;
    client->bucket_full_at = weft_later(client->bucket_full_at, limits->line_cost);
    return weft_later(client->bucket_full_at, -limits->line_cost * limits->burst_lines);
}

/* Succeeds at /quit. */
static WEFT_ASYNC(void, read_lines, ((struct client *, client), (const struct limits *, limits)),
                  weft_bytes line;)
{
    for (;;) {
        WEFT_TRY(my->line, weft_timeout(weft_read_line(my->client->stream, my->limits->line_size),
                                        my->limits->idle_time));
        if (strcmp(my->line.data, "/quit") == 0)
            WEFT_RETURN();
        /* While we wait nothing is read, so TCP slows the sender down and no line is lost. */
        WEFT_TRY(weft_sleep_until(take_token(my->client)));
        WEFT_TRY(rooms_wait_for_readers(&my->client->chat->rooms, &my->client->member));
        WEFT_CHECK(handle_line(my->client, my->line));
    }
}
WEFT_END

static void start_batch(struct client *client, size_t line_count)
{
    client->batch_count = line_count;
    client->written_count = 0;
    for (size_t i = 0; i < line_count; i++)
        client->parts[i] = (struct iovec){client->batch[i]->text, client->batch[i]->size};
}

static void advance_batch(struct client *client, size_t byte_count)
{
    size_t index = client->written_count;
    for (; index < client->batch_count && byte_count >= client->parts[index].iov_len; index++) {
        byte_count -= client->parts[index].iov_len;
        message_close(client->batch[index]);
    }
    if (byte_count) {
        client->parts[index].iov_base = (char *)client->parts[index].iov_base + byte_count;
        client->parts[index].iov_len -= byte_count;
    }
    rooms_mark_written(&client->chat->rooms, &client->member, index - client->written_count);
    client->written_count = index;
}

/* Succeeds once the outbox is shut and drained. After a cancellation it may be called again. */
static WEFT_ASYNC(void, write_lines, ((struct client *, client)),
                  size_t line_count, byte_count; int status;)
{
    for (;;) {
        if (my->client->written_count == my->client->batch_count) {
            WEFT_AWAIT(
                my->status, my->line_count,
                weft_recv_batch(my->client->pending, my->client->batch, MAX_LINES_PER_WRITE));
            if (my->status == -EPIPE)
                WEFT_RETURN();
            WEFT_CHECK(my->status);
            start_batch(my->client, my->line_count);
        }
        WEFT_TRY(my->byte_count,
                 weft_writev(my->client->stream, my->client->parts + my->client->written_count,
                             my->client->batch_count - my->client->written_count));
        advance_batch(my->client, my->byte_count);
    }
}
WEFT_END

/* ---- The session ---- */

static const char *get_farewell_text(int status)
{
    switch (status) {
    case 0:
    case -ENODATA:
        return "* bye\n";
    case -ECANCELED:
        return "* bye: the server is shutting down\n";
    case -ETIMEDOUT:
        return "* bye: idle for too long\n";
    case -EMSGSIZE:
        return "* bye: line too long\n";
    case -ENOBUFS:
        return "* bye: you read too slowly\n";
    default:
        return "* bye: server error\n";
    }
}

static WEFT_ASYNC(void, say_goodbye, ((struct client *, client), (const char *, text)))
{
    if (my->client->pending) { /* NULL if there was no memory for the outbox */
        weft_channel_shut(my->client->pending);
        WEFT_TRY(write_lines(my->client));
    }
    WEFT_TRY(weft_write_text(my->client->stream, my->text));
    WEFT_TRY(weft_linger(my->client->stream)); /* or a reset could lose what we just wrote */
}
WEFT_END

WEFT_ASYNC(void, serve_client,
           ((struct chat *, chat), (weft_stream *, stream, weft_stream_close), (unsigned, id)),
           ((struct client, client, client_destroy)), weft_slot(void) reading, draining;)
{
    my->client = (struct client){.chat = my->chat, .stream = my->stream};
    snprintf(my->client.name, sizeof my->client.name, "guest%u", my->id);
    my->client.member.max_backlog = my->chat->limits.outbox_lines;
    my->client.member.drain_timeout = my->chat->limits.drain_time;
    WEFT_CHECK(
        weft_channel_unbounded(&my->client.member.outbox, &my->client.pending, &message_type));
    WEFT_CHECK(join(&my->client, "lobby"));

    WEFT_TRY(
        weft_select(weft_into(&my->reading, read_lines(&my->client, &my->chat->limits)),
                    write_lines(&my->client),
                    weft_into(&my->draining, weft_timer_wait(&my->client.member.drain_timer))));
    /* write_lines succeeds only if the outbox has run out of memory. */
    WEFT_CHECK(my->reading.done ? my->reading.status : my->draining.ok ? -ENOBUFS : -ENOMEM);
}
WEFT_FINALLY
{
    rooms_leave(&my->chat->rooms, &my->client.member);
    /* Cancellation does not reach here, so without a timeout one client could block a shutdown. */
    WEFT_AWAIT(weft_timeout(say_goodbye(&my->client, get_farewell_text(WEFT_EXIT_STATUS)),
                            my->chat->limits.grace_time));
}
WEFT_END
