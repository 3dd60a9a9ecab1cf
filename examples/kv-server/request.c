#include "request.h"

#include "inline.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int WORD_OVERHEAD = 48;
constexpr int CRLF_SIZE = 2;

void request_clear(struct request *request)
{
    while (request->count)
        blob_release(request->words[--request->count]);
    request->bytes = 0;
}

void request_free(struct request *request)
{
    request_clear(request);
    free((void *)request->words);
}

int request_reject(struct request *request, const char *error_message)
{
    snprintf(request->error_message, sizeof request->error_message, "%s", error_message);
    return -EPROTO;
}

int request_add(struct request *request, const void *data, size_t size)
{
    if ((request->bytes += size + WORD_OVERHEAD) > MAX_REQUEST)
        return request_reject(request, "too big request");
    if (request->count == request->capacity) {
        size_t capacity = 2 * request->capacity + 4;
        void *words = reallocarray((void *)request->words, capacity, sizeof *request->words);
        if (!words)
            return -ENOMEM;
        request->words = words;
        request->capacity = capacity;
    }
    struct blob *word = blob_new(data, size);
    if (!word)
        return -ENOMEM;
    request->words[request->count++] = word;
    return 0;
}

/* A line such as "*3" or "$5". */
struct header {
    char mark;
    int64_t min, max;
    const char *too_long_message, *invalid_message;
};

static const struct header word_count = {'*', INT64_MIN, INT_MAX, "too big mbulk count string",
                                         "invalid multibulk length"};
static const struct header word_size = {'$', 0, MAX_VALUE, "too big bulk count string",
                                        "invalid bulk length"};

static void skip(weft_bytes *input, size_t size)
{
    input->data += size;
    input->size -= size;
}

/* Takes a line, and its ending: `end`, and one more byte after a CR. */
static int take_line(struct request *request, weft_bytes *input, char end,
                     const char *too_long_message, weft_bytes *line)
{
    char *found = memchr(input->data, end, input->size);
    *line = (weft_bytes){input->data, found ? (size_t)(found - input->data) : input->size};
    if (line->size > MAX_LINE)
        return request_reject(request, too_long_message);
    size_t taken = line->size + (end == '\r' ? CRLF_SIZE : 1);
    if (taken > input->size)
        return -EAGAIN;
    line->data[line->size] = '\0';
    skip(input, taken);
    return 0;
}

static int take_header(struct request *request, weft_bytes *input, const struct header *header,
                       int64_t *number)
{
    weft_bytes line;
    int status = take_line(request, input, '\r', header->too_long_message, &line);
    if (status < 0)
        return status;
    if (*line.data != header->mark) {
        snprintf(request->error_message, sizeof request->error_message, "expected '%c', got '%c'",
                 header->mark, line.size ? *line.data : ' ');
        return -EPROTO;
    }
    if (!parse_integer(line.data + 1, line.size - 1, number) || *number < header->min ||
        *number > header->max)
        return request_reject(request, header->invalid_message);
    return 0;
}

/* A word is gathered as it comes, with its CR LF, which Redis does not check either. */
static int take_word(struct request *request, weft_bytes *input)
{
    if (!request->remaining_bytes) {
        int64_t size;
        int status = take_header(request, input, &word_size, &size);
        if (status < 0 || (status = request_add(request, nullptr, (size_t)size + CRLF_SIZE)) < 0)
            return status;
        request->remaining_bytes = (size_t)size + CRLF_SIZE;
    }
    struct blob *word = request->words[request->count - 1];
    size_t size = request->remaining_bytes < input->size ? request->remaining_bytes : input->size;
    memcpy(word->data + word->size - request->remaining_bytes, input->data, size);
    skip(input, size);
    if (request->remaining_bytes -= size)
        return -EAGAIN;
    word->size -= CRLF_SIZE;
    word->data[word->size] = '\0';
    request->remaining_words--;
    return 0;
}

int request_parse(struct request *request, weft_bytes *input)
{
    int status = 0;
    if (request->remaining_words <= 0) {
        if (!input->size || *input->data != word_count.mark) {
            weft_bytes line;
            status = take_line(request, input, '\n', "too big inline request", &line);
            return status < 0 ? status : inline_split(request, line);
        }
        status = take_header(request, input, &word_count, &request->remaining_words);
    }
    while (status == 0 && request->remaining_words > 0)
        status = take_word(request, input);
    return status;
}
