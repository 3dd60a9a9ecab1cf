#include "input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

constexpr int RUN_MARK = 0xFF;
constexpr int RUN_UNIT = 257;
constexpr int MAX_RUNS = 3;

void fail_fuzzing(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    abort();
}

uint8_t take_byte(struct input *input)
{
    if (!input->size)
        return 0;
    input->size--;
    return *input->data++;
}

struct input take_part(struct input *input)
{
    size_t requested_size = take_byte(input);
    struct input part = {input->data, MIN(requested_size, input->size)};
    input->data += part.size;
    input->size -= part.size;
    return part;
}

size_t take_chunk_size(struct input *input)
{
    if (!input->size)
        return SIZE_MAX;
    size_t choice = take_byte(input);
    return choice < 192 ? 1 + choice % 16 : (choice - 191) * 1024;
}

char *expand_long_runs(struct input input, size_t *size)
{
    char *bytes;
    FILE *out = open_memstream(&bytes, size);
    REQUIRE(out);
    char unit[RUN_UNIT];
    memset(unit, '1', sizeof unit);
    for (int runs = 0; input.size;) {
        uint8_t byte = take_byte(&input);
        if (byte != RUN_MARK || runs++ >= MAX_RUNS) {
            fputc(byte, out);
            continue;
        }
        for (int units = take_byte(&input); units > 0; units--)
            fwrite(unit, 1, sizeof unit, out);
    }
    REQUIRE(fclose(out) == 0);
    return bytes;
}

char *copy_exact(const void *data, size_t size)
{
    char *copy = malloc(size);
    REQUIRE(copy);
    return memcpy(copy, data, size);
}
