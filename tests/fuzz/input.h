/* Splitting a fuzzer's input into parts, and reporting failures. */
#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fail_fuzzing(#condition, __FILE__, __LINE__))
[[noreturn]] void fail_fuzzing(const char *condition, const char *file, int line);

struct input {
    const uint8_t *data;
    size_t size;
};

/* Returns 0 if `input` is empty. */
uint8_t take_byte(struct input *input);

/* Consumes a length byte, and up to that many bytes. */
struct input take_part(struct input *input);

/* Consumes a chunk size, which is usually small. Returns SIZE_MAX if `input` is empty. */
size_t take_chunk_size(struct input *input);

/* Returns a copy in which 0xFF and a count expand to a run of digits, so that a short input reaches
 * the 64 KiB limits. The caller frees it. */
char *expand_long_runs(struct input input, size_t *size);

/* Returns a copy of exactly `size` bytes, so that ASan detects an overread. The caller frees it. */
char *copy_exact(const void *data, size_t size);

#endif
