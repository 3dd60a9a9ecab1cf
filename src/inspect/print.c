#include "inspect/print.h"

#include "base/text.h"

#include <errno.h>
#include <stdint.h>

constexpr uint32_t REPLACEMENT_CHARACTER = 0xfffd;

/* Returns the length of the character at `text`, or 0 if that is not well-formed UTF-8. */
static int decode_utf8(const char *text, uint32_t *character)
{
    static const uint32_t min_by_length[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)*text;
    *character = lead;
    if (lead < 0x80)
        return 1;
    int length = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
    *character &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if (!is_utf8_continuation(text[i]))
            return 0;
        *character = *character << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < min_by_length[length] || *character > 0x10ffff || is_surrogate ? 0 : length;
}

void weft__print_quoted(const char *text, FILE *out)
{
    fputc('"', out);
    while (*text) {
        uint32_t character;
        int length = decode_utf8(text, &character);
        if (!length || character < ' ' || (character >= 0x7f && character < 0xa0))
            fprintf(out, "\\u%04x", length ? character : REPLACEMENT_CHARACTER);
        else if (character == '"' || character == '\\')
            fprintf(out, "\\%c", *text);
        else
            fwrite(text, 1, (size_t)length, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}

int weft__finish_printing(FILE *out)
{
    if (fflush(out) != 0)
        return -errno;
    return ferror(out) ? -EIO : 0;
}
