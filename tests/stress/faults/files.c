/* Files and directories. */
#include "descriptors.h"
#include "sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A temporary directory, and two paths in it. */
struct temp_paths {
    char directory[32], first[40], second[40];
};

static void create_temp_paths(struct temp_paths *paths)
{
    snprintf(paths->directory, sizeof paths->directory, "/tmp/weft-faults-XXXXXX");
    EXPECT(mkdtemp(paths->directory));
    snprintf(paths->first, sizeof paths->first, "%s/one", paths->directory);
    snprintf(paths->second, sizeof paths->second, "%s/other", paths->directory);
}

static void remove_temp_paths(struct temp_paths *paths)
{
    if (!*paths->directory)
        return;
    remove(paths->first);
    remove(paths->second);
    EXPECT_OK(rmdir(paths->directory));
}

#define OWNED_TEMP_PATHS (struct temp_paths, paths, remove_temp_paths)

static WEFT_ASYNC(void, use_file_stream, (), (OWNED_TEMP_PATHS, OWNED_STREAM(file)),
                  char text[16]; size_t count; struct stat status;)
{
    create_temp_paths(&my->paths);
    WEFT_TRY(my->file, weft_open(my->paths.first, O_RDWR | O_CREAT, 0600));
    WEFT_TRY(weft_sync(my->file));
    WEFT_TRY(weft_write_all(my->file, "abc", 3));
    WEFT_TRY(weft_write_at(my->file, "def", 3, 3));
    WEFT_TRY(my->status, weft_fstat(my->file));
    EXPECT_EQUAL(my->status.st_size, 6);
    WEFT_TRY(my->count, weft_read_at(my->file, my->text, sizeof my->text, 1));
    EXPECT(my->count == 5 && strcmp(my->text, "bcdef") == 0);
    WEFT_TRY(weft_read_exact(my->file, my->text, 3));
    EXPECT(memcmp(my->text, "def", 3) == 0);
    WEFT_TRY(weft_seek(my->file, 0, SEEK_SET));
    WEFT_TRY(weft_peek(my->file, 1));
    WEFT_CHECK(weft_stream_buffer_writes(my->file, 16));
    WEFT_TRY(weft_write_all(my->file, "A", 1));
    WEFT_TRY(weft_flush_and_close(weft_take(my->file)));
}
WEFT_END
SWEEP(use_file_stream, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, read_memfd, (), (OWNED_STREAM(file)), int fd; char text[4];)
{
    my->fd = memfd_create("weft", 0);
    EXPECT_EQUAL(pwrite(my->fd, "abc", 3, 0), 3);
    WEFT_CHECK(close_on_error(my->fd, weft_stream_adopt(&my->file, my->fd)));
    WEFT_TRY(weft_read_exact(my->file, my->text, 3));
    EXPECT(strcmp(my->text, "abc") == 0);
}
WEFT_END
SWEEP(read_memfd, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, use_file_paths, (),
                  (OWNED_TEMP_PATHS, (weft_contents, contents, weft_contents_free),
                   (weft_listing, listing, weft_listing_free)),
                  struct stat status;)
{
    create_temp_paths(&my->paths);
    WEFT_TRY(weft_write_file(my->paths.first, "abc", 3));
    WEFT_TRY(weft_rename(my->paths.first, my->paths.second));
    WEFT_TRY(my->contents, weft_read_file(my->paths.second, 100));
    EXPECT(strcmp(my->contents.data, "abc") == 0);
    WEFT_TRY(weft_make_directory(my->paths.first, 0700));
    WEFT_TRY(my->status, weft_stat(my->paths.first));
    EXPECT(S_ISDIR(my->status.st_mode));
    WEFT_TRY(my->listing, weft_list_directory(my->paths.directory));
    EXPECT(my->listing.count == 2 && strcmp(my->listing.entries[1].name, "other") == 0);
    WEFT_TRY(weft_remove(my->paths.second));
    EXPECT(access(my->paths.second, F_OK) < 0);
}
WEFT_END
SWEEP(use_file_paths, NO_SECONDARY_ERRORS)
