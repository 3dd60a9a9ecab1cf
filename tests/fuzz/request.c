/*
 * kv-server finds the same requests, and the same error, however its input is split; and finds them
 * again once they have been written out, in either form.
 *
 * The input is a list of chunk sizes, and then what the client sends.
 */
#include "request.h"

#include "input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct parse_result {
    char *framed; /* all complete requests */
    size_t size;
    int status;
    struct request last;
};

static void write_framed(FILE *out, const struct request *request)
{
    fprintf(out, "*%zu\r\n", request->count);
    for (size_t i = 0; i < request->count; i++) {
        const struct blob *word = request->words[i];
        REQUIRE(word->data[word->size] == '\0');
        fprintf(out, "$%zu\r\n", word->size);
        fwrite(word->data, 1, word->size, out);
        fputs("\r\n", out);
    }
}

static void write_inline(FILE *out, const struct request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        fputc('"', out);
        for (size_t at = 0; at < request->words[i]->size; at++)
            fprintf(out, "\\x%02x", (unsigned char)request->words[i]->data[at]);
        fputs("\" ", out);
    }
    fputc('\n', out);
}

static void check_inline_round_trip(const struct request *request)
{
    constexpr int MAX_REQUEST_SIZE = 2000; /* well within a line, at four characters each */
    if (request->bytes > MAX_REQUEST_SIZE)
        return;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out);
    write_inline(out, request);
    REQUIRE(fclose(out) == 0);

    struct request reparsed = {0};
    weft_bytes line = {text, size};
    REQUIRE(request_parse(&reparsed, &line) == 0 && line.size == 0 &&
            reparsed.count == request->count);
    for (size_t i = 0; i < reparsed.count; i++)
        REQUIRE(blob_compare(reparsed.words[i], request->words[i]) == 0);
    request_free(&reparsed);
    free(text);
}

/* Like the server, passes the unconsumed bytes to the parser again with the next chunk. */
static struct parse_result parse_chunks(const char *data, size_t size, struct input chunks,
                                        void (*check)(const struct request *request))
{
    struct parse_result result = {.status = -EAGAIN};
    FILE *out = open_memstream(&result.framed, &result.size);
    REQUIRE(out);
    for (size_t consumed = 0, sent = 0; sent < size && result.status == -EAGAIN;) {
        size_t chunk = take_chunk_size(&chunks);
        sent += MIN(chunk, size - sent);
        char *buffer = copy_exact(data + consumed, sent - consumed);
        weft_bytes rest = {buffer, sent - consumed};
        while ((result.status = request_parse(&result.last, &rest)) == 0) {
            write_framed(out, &result.last);
            if (check)
                check(&result.last);
            request_clear(&result.last);
        }
        consumed = sent - rest.size;
        REQUIRE(memcmp(rest.data, data + consumed, rest.size) == 0 || result.status != -EAGAIN);
        free(buffer);
    }
    REQUIRE(fclose(out) == 0);
    return result;
}

static bool have_same_requests(const struct parse_result *a, const struct parse_result *b)
{
    return a->size == b->size && memcmp(a->framed, b->framed, a->size) == 0;
}

static void free_parse_result(struct parse_result *result)
{
    request_free(&result->last);
    free(result->framed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    struct input chunks = take_part(&input);
    char *sent = expand_long_runs(input, &size);

    struct parse_result whole =
        parse_chunks(sent, size, (struct input){0}, check_inline_round_trip);
    REQUIRE((whole.status == -EPROTO) == (*whole.last.error_message != '\0'));

    struct parse_result split = parse_chunks(sent, size, chunks, nullptr);
    REQUIRE(have_same_requests(&split, &whole) && split.status == whole.status);
    REQUIRE(strcmp(split.last.error_message, whole.last.error_message) == 0);

    struct parse_result reparsed = parse_chunks(whole.framed, whole.size, chunks, nullptr);
    REQUIRE(have_same_requests(&reparsed, &whole) && reparsed.status == -EAGAIN &&
            !reparsed.last.count);

    free_parse_result(&whole);
    free_parse_result(&split);
    free_parse_result(&reparsed);
    free(sent);
    return 0;
}
