#include "reply.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int MAX_ERROR_SIZE = 512;
constexpr int MAX_NUMBER_SIZE = 24;

static struct iovec text_part(const char *text)
{
    return (struct iovec){(void *)text, strlen(text)};
}

static struct iovec blob_part(const struct blob *blob)
{
    return (struct iovec){(void *)blob->data, blob->size};
}

/* Nearly every reply has one, and snprintf is slow. */
static struct iovec number_part(char line[static MAX_NUMBER_SIZE], char mark, int64_t number)
{
    char *end = line + MAX_NUMBER_SIZE, *start = end;
    *--start = '\n';
    *--start = '\r';
    int64_t rest = number;
    do {
        *--start = (char)('0' + labs(rest % 10));
    } while (rest /= 10);
    if (number < 0)
        *--start = '-';
    *--start = mark;
    return (struct iovec){start, (size_t)(end - start)};
}

#define NUMBER(mark, number) number_part((char[MAX_NUMBER_SIZE]){0}, mark, number)
#define BULK(blob) NUMBER('$', (int64_t)(blob)->size), blob_part(blob), text_part("\r\n")
#define ADD(outbox, ...)                                                                           \
    do {                                                                                           \
        const struct iovec parts[] = {__VA_ARGS__};                                                \
        outbox_add(outbox, parts, sizeof parts / sizeof *parts);                                   \
    } while (0)

void reply_raw(struct outbox *outbox, const char *text)
{
    ADD(outbox, text_part(text));
}

void reply_error(struct outbox *outbox, const char *format, ...)
{
    char message[MAX_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *line_break = message; (line_break = strpbrk(line_break, "\r\n"));)
        *line_break = ' ';
    ADD(outbox, text_part("-ERR "), text_part(message), text_part("\r\n"));
}

void reply_integer(struct outbox *outbox, int64_t number)
{
    ADD(outbox, NUMBER(':', number));
}

void reply_blob(struct outbox *outbox, const struct blob *blob)
{
    if (blob)
        ADD(outbox, BULK(blob));
    else
        reply_raw(outbox, "$-1\r\n");
}

void reply_pong(struct outbox *outbox, const struct blob *echo)
{
    if (echo)
        ADD(outbox, text_part("*2\r\n$4\r\npong\r\n"), BULK(echo));
    else
        reply_raw(outbox, "*2\r\n$4\r\npong\r\n$0\r\n\r\n");
}

void reply_message(struct outbox *outbox, const struct blob *topic, const struct blob *message)
{
    ADD(outbox, text_part("*3\r\n$7\r\nmessage\r\n"), BULK(topic), BULK(message));
}
