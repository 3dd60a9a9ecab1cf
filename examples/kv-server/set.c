#include "set.h"

#include "reply.h"
#include "store.h"

static const struct time_option {
    const char *name;
    int64_t milliseconds; /* in one unit, or 0 if it takes no number */
    bool is_relative;
} time_options[] = {
    {"ex", 1000, true}, {"px", 1, true},       {"exat", 1000, false},
    {"pxat", 1, false}, {"keepttl", 0, false},
};

struct options {
    bool if_absent, if_present, returns_old_value;
    const struct time_option *time;
    const struct blob *amount;
};

static const struct time_option *find_time_option(const struct blob *word)
{
    for (size_t i = 0; i < sizeof time_options / sizeof *time_options; i++) {
        if (blob_is(word, time_options[i].name))
            return &time_options[i];
    }
    return nullptr;
}

static bool parse_options(struct options *options, struct blob **word, struct blob **end)
{
    for (; word < end; word++) {
        const struct time_option *time = find_time_option(*word);
        if (blob_is(*word, "nx")) {
            options->if_absent = true;
        } else if (blob_is(*word, "xx")) {
            options->if_present = true;
        } else if (blob_is(*word, "get")) {
            options->returns_old_value = true;
        } else if (!time || (options->time && options->time != time) ||
                   (time->milliseconds && ++word == end)) {
            return false;
        } else {
            options->time = time;
            options->amount = time->milliseconds ? *word : nullptr;
        }
    }
    return !(options->if_absent && options->if_present);
}

/* Returns NULL, or the error to reply with. */
static const char *find_expiry(const struct options *options, int64_t *expiry)
{
    *expiry = 0;
    if (!options->amount)
        return nullptr;
    if (!parse_integer(options->amount->data, options->amount->size, expiry))
        return NOT_AN_INTEGER;
    if (*expiry <= 0 || __builtin_mul_overflow(*expiry, options->time->milliseconds, expiry) ||
        __builtin_add_overflow(*expiry, options->time->is_relative ? store_now() : 0, expiry))
        return "invalid expire time in 'set' command";
    return nullptr;
}

int run_set(struct subscriber *client, struct blob **words, size_t count)
{
    struct options options = {0};
    int64_t expiry;
    const char *error = parse_options(&options, words + 3, words + count)
                            ? find_expiry(&options, &expiry)
                            : "syntax error";
    if (error) {
        reply_error(client->outbox, "%s", error);
        return 0;
    }

    struct record *record = store_open(words[1]);
    if (!record)
        return -ENOMEM;
    bool is_allowed = record->value ? !options.if_absent : !options.if_present;
    if (options.returns_old_value || !is_allowed)
        reply_blob(client->outbox, options.returns_old_value ? record->value : nullptr);
    else
        reply_raw(client->outbox, "+OK\r\n");
    if (is_allowed) {
        record_set(record, blob_share(words[2]));
        if (options.amount || !options.time)
            record->expiry = expiry;
    }
    store_close(record);
    return 0;
}
