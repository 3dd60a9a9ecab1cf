#include "commands.h"

#include "reply.h"
#include "set.h"
#include "store.h"

#include <inttypes.h>
#include <stdio.h>

/* `words` starts with the command's name. */
typedef int command_function(struct subscriber *client, struct blob **words, size_t count);

static int run_ping(struct subscriber *client, struct blob **words, size_t count)
{
    if (client->count)
        reply_pong(client->outbox, count > 1 ? words[1] : nullptr);
    else if (count > 1)
        reply_blob(client->outbox, words[1]);
    else
        reply_raw(client->outbox, "+PONG\r\n");
    return 0;
}

static int run_echo(struct subscriber *client, struct blob **words, size_t count)
{
    reply_blob(client->outbox, words[count - 1]);
    return 0;
}

static int run_get(struct subscriber *client, struct blob **words, size_t count)
{
    struct record *record = store_open(words[count - 1]);
    if (!record)
        return -ENOMEM;
    reply_blob(client->outbox, record->value);
    store_close(record);
    return 0;
}

static int run_del(struct subscriber *client, struct blob **words, size_t count)
{
    int64_t deleted = 0;
    for (size_t i = 1; i < count; i++) {
        struct record *record = store_open(words[i]);
        if (!record)
            return -ENOMEM;
        deleted += record->value != nullptr;
        record_set(record, nullptr);
        store_close(record);
    }
    reply_integer(client->outbox, deleted);
    return 0;
}

static int increment(struct record *record, struct outbox *outbox)
{
    int64_t number = 0;
    if (record->value && !parse_integer(record->value->data, record->value->size, &number)) {
        reply_error(outbox, NOT_AN_INTEGER);
    } else if (number == INT64_MAX) {
        reply_error(outbox, "increment or decrement would overflow");
    } else {
        char text[sizeof "-9223372036854775808"];
        struct blob *value =
            blob_new(text, (size_t)snprintf(text, sizeof text, "%" PRId64, ++number));
        if (!value)
            return -ENOMEM;
        record_set(record, value);
        reply_integer(outbox, number);
    }
    return 0;
}

static int run_incr(struct subscriber *client, struct blob **words, size_t count)
{
    struct record *record = store_open(words[count - 1]);
    if (!record)
        return -ENOMEM;
    int status = increment(record, client->outbox);
    store_close(record);
    return status;
}

static int run_subscribe(struct subscriber *client, struct blob **words, size_t count)
{
    int status = 0;
    for (size_t i = 1; i < count && status == 0; i++)
        status = topics_subscribe(client, words[i]);
    return status;
}

static int run_publish(struct subscriber *client, struct blob **words, size_t count)
{
    reply_integer(client->outbox, topics_publish(words[1], words[count - 1]));
    return 0;
}

static const struct command {
    const char *name;
    command_function *run;
    size_t min_words, max_words;
    bool is_allowed_for_subscribers;
} commands[] = {
    {"get", run_get, 2, 2, false},
    {"set", run_set, 3, SIZE_MAX, false},
    {"del", run_del, 2, SIZE_MAX, false},
    {"incr", run_incr, 2, 2, false},
    {"ping", run_ping, 1, 2, true},
    {"echo", run_echo, 2, 2, false},
    {"publish", run_publish, 3, 3, false},
    {"subscribe", run_subscribe, 2, SIZE_MAX, true},
    {0},
};

static void reply_unknown(struct outbox *outbox, const struct request *request)
{
    constexpr int MAX_SHOWN_BYTES = 128;
    char arguments[MAX_SHOWN_BYTES + sizeof "'' "] = "";
    int length = 0;
    for (size_t i = 1; i < request->count && length < MAX_SHOWN_BYTES; i++)
        length += snprintf(arguments + length, sizeof arguments - (size_t)length, "'%.*s' ",
                           MAX_SHOWN_BYTES - length, request->words[i]->data);
    reply_error(outbox, "unknown command '%.*s', with args beginning with: %s", MAX_SHOWN_BYTES,
                request->words[0]->data, arguments);
}

int command_run(struct subscriber *client, const struct request *request)
{
    /* A web page can make a browser post commands to a local port, so Redis hangs up on HTTP. */
    if (blob_is(request->words[0], "post") || blob_is(request->words[0], "host:"))
        return -ECONNABORTED;

    const struct command *command = commands;
    while (command->name && !blob_is(request->words[0], command->name))
        command++;

    if (!command->name)
        reply_unknown(client->outbox, request);
    else if (request->count < command->min_words || request->count > command->max_words)
        reply_error(client->outbox, "wrong number of arguments for '%s' command", command->name);
    else if (client->count && !command->is_allowed_for_subscribers)
        reply_error(client->outbox,
                    "Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / "
                    "RESET are allowed in this context",
                    command->name);
    else
        return command->run(client, request->words, request->count);
    return 0;
}
