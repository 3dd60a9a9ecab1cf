/* linecount DIR counts the regular files under DIR, and their lines and bytes. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <weft/weft.h>

/* A task has one file or directory open, and one listing for each level that it has descended. So
 * this bounds both the descriptors and the memory, whatever the size of the tree. */
constexpr int MAX_TASKS = 64;

struct walk {
    weft_scope tasks;
    weft_semaphore task_permits;
    _Atomic uint64_t file_count, line_count, byte_count;
    atomic_bool has_failed;
};

static void report_failure(struct walk *walk, const char *path, int status)
{
    fprintf(stderr, "linecount: %s: %s\n", path, strerror(-status));
    walk->has_failed = true;
}

static uint64_t count_newlines(const char *text, size_t size)
{
    uint64_t count = 0;
    for (const char *at = text; (at = memchr(at, '\n', size - (size_t)(at - text))); at++)
        count++;
    return count;
}

static WEFT_ASYNC(void, count_file, ((struct walk *, walk), (const char *, path)),
                  ((weft_stream *, file, weft_stream_close)),
                  uint64_t line_count, byte_count; size_t size; char buffer[16 << 10];)
{
    /* O_NOFOLLOW is for a file that has become a link since it was listed. */
    WEFT_TRY(my->file, weft_open(my->path, O_RDONLY | O_NOFOLLOW, 0));
    do {
        WEFT_TRY(my->size, weft_read(my->file, my->buffer, sizeof my->buffer));
        my->line_count += count_newlines(my->buffer, my->size);
        my->byte_count += my->size;
    } while (my->size);
    my->walk->file_count++;
    my->walk->line_count += my->line_count;
    my->walk->byte_count += my->byte_count;
}
WEFT_END

static weft_future(void) count_directory(struct walk *walk, const char *path);

/* `permit` is held until the visit ends, and is empty unless the visit is a task of its own. */
static WEFT_ASYNC(void, visit_path,
                  ((struct walk *, walk), (char *, path, free), (bool, is_directory),
                   (weft_guard, permit, weft_guard_release)),
                  int status;)
{
    WEFT_CHECK(my->path ? 0 : -ENOMEM);
    WEFT_AWAIT(my->status, my->is_directory ? count_directory(my->walk, my->path)
                                            : count_file(my->walk, my->path));
    if (my->status < 0)
        report_failure(my->walk, my->path, my->status);
}
WEFT_END

/* Returns NULL when out of memory. */
static char *join_path(const char *directory, const char *name)
{
    char *path;
    const char *separator = directory[strlen(directory) - 1] == '/' ? "" : "/";
    return asprintf(&path, "%s%s%s", directory, separator, name) < 0 ? nullptr : path;
}

static WEFT_ASYNC(void, count_directory, ((struct walk *, walk), (const char *, path)),
                  ((weft_listing, listing, weft_listing_free), (weft_future(void), visit)),
                  size_t index; bool has_permit;)
{
    WEFT_TRY(my->listing, weft_list_directory(my->path));
    for (; my->index < my->listing.count; my->index++) {
        {
            const weft_entry *entry = &my->listing.entries[my->index];
            if (entry->type != DT_DIR && entry->type != DT_REG && entry->type != DT_UNKNOWN)
                continue; /* symbolic links and special files are not counted */
            weft_guard permit = {};
            my->has_permit = weft_try_acquire(&my->walk->task_permits, 1, &permit) == 0;
            my->visit = visit_path(my->walk, join_path(my->path, entry->name),
                                   entry->type == DT_DIR, permit);
        }
        /* Waiting for a permit would deadlock once directories held them all. */
        if (my->has_permit)
            WEFT_CHECK(weft_scope_spawn(&my->walk->tasks, weft_take(my->visit)));
        else
            WEFT_TRY(my->visit);
    }
}
WEFT_END

static WEFT_ASYNC(int, linecount, ((int, argc), (char **, argv)), struct walk walk;)
{
    if (my->argc != 2) {
        fputs("usage: linecount DIR\n", stderr);
        WEFT_RETURN(EX_USAGE);
    }
    WEFT_CHECK(weft_semaphore_add(&my->walk.task_permits, MAX_TASKS - 1));
    WEFT_SCOPE(&my->walk.tasks);
    WEFT_TRY(visit_path(&my->walk, strdup(my->argv[1]), true, (weft_guard){}));
    WEFT_TRY(weft_scope_join(&my->walk.tasks));

    WEFT_CHECK(
        weft_status_of(printf("files=%" PRIu64 " lines=%" PRIu64 " bytes=%" PRIu64 "\n",
                              my->walk.file_count, my->walk.line_count, my->walk.byte_count)));
    WEFT_CHECK(weft_status_of(fflush(stdout)));
    WEFT_RETURN(my->walk.has_failed ? EXIT_FAILURE : EXIT_SUCCESS);
}
WEFT_END

WEFT_MAIN(linecount(argc, argv))
