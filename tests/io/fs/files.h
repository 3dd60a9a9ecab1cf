/* Tests that run in a temporary directory. */
#ifndef TESTS_IO_FS_FILES_H
#define TESTS_IO_FS_FILES_H

#include "streams.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCK_ON(future, result) weft_block_on(runtime, future, result)

static inline int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

/* Runs in an empty directory: on a disk, single-threaded and with workers, and then in memory. */
#define TEST_FILES(name)                                                                           \
    static void name##_in(weft_runtime *runtime);                                                  \
    TEST_ROUNDS(name, 3)                                                                           \
    {                                                                                              \
        char directory[64];                                                                        \
        snprintf(directory, sizeof directory, "%s/weft-XXXXXX",                                    \
                 round < 2 ? "/var/tmp" : "/dev/shm");                                             \
        ck_assert(mkdtemp(directory) && chdir(directory) == 0);                                    \
        weft_runtime *runtime =                                                                    \
            new_runtime_with((weft_config){.single_threaded = !round, .max_blocking_threads = 2}); \
        name##_in(runtime);                                                                        \
        ASSERT_OK(weft_runtime_destroy(runtime));                                                  \
        ASSERT_OK(nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS));                         \
    }                                                                                              \
    static void name##_in(weft_runtime *runtime)

static inline weft_stream *open_file(weft_runtime *runtime, const char *path, int flags)
{
    weft_stream *file;
    ASSERT_OK(BLOCK_ON(weft_open(path, flags, 0640), &file));
    return file;
}

static inline void expect_file(weft_runtime *runtime, const char *path, const char *text)
{
    weft_contents contents;
    ASSERT_OK(BLOCK_ON(weft_read_file(path, strlen(text)), &contents));
    ck_assert_str_eq(contents.data, text);
    weft_contents_free(&contents);
}

#endif
