#include "inline.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Takes one character, or one escape, from inside quotes. */
static char take_quoted(char **cursor, char quote)
{
    static const char letters[] = "nrtba", escaped_values[] = "\n\r\t\b\a";
    char *at = *cursor;
    if (at[0] != '\\' || !at[1] || (quote == '\'' && at[1] != '\''))
        return *(*cursor)++;
    if (at[1] == 'x' && isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3])) {
        *cursor += 4;
        return (char)strtol((char[]){at[2], at[3], '\0'}, nullptr, 16);
    }
    *cursor += 2;
    const char *letter = strchr(letters, at[1]);
    return *(letter ? &escaped_values[letter - letters] : &at[1]);
}

/* Unquotes the word at the cursor in place. Returns its size, or -1 if its quotes are unbalanced.
 */
static ssize_t take_word(char **cursor)
{
    char *word = *cursor;
    *cursor += strcspn(word, " \t\r\"'");
    char *end = *cursor;
    char quote = **cursor;
    if (quote != '"' && quote != '\'')
        return end - word;

    for (++*cursor; **cursor != quote; *end++ = take_quoted(cursor, quote)) {
        if (!**cursor)
            return -1;
    }
    ++*cursor;
    return !**cursor || isspace((unsigned char)**cursor) ? end - word : -1;
}

int inline_split(struct request *request, weft_bytes line)
{
    if (strlen(line.data) != line.size)
        return request_reject(request, "NUL in inline request");
    for (char *cursor = line.data; *(cursor += strspn(cursor, " \t\r\v\f"));) {
        const char *word = cursor;
        ssize_t size = take_word(&cursor);
        int status = size < 0 ? request_reject(request, "unbalanced quotes in request")
                              : request_add(request, word, (size_t)size);
        if (status < 0)
            return status;
    }
    return 0;
}
