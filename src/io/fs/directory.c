/* Listing a directory. */
#include "io/fs/file_pool.h"

#include <stdlib.h>
#include <string.h>
#include <weft/async.h>
#include <weft/file.h>

void weft_listing_free(weft_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i].name);
    free(weft_take(*listing).entries);
}

/* Some file systems report DT_UNKNOWN. */
static unsigned char get_entry_type(DIR *directory, const struct dirent *entry)
{
    struct stat metadata;
    int fd = dirfd(directory);
    if (entry->d_type != DT_UNKNOWN || fd < 0 ||
        fstatat(fd, entry->d_name, &metadata, AT_SYMLINK_NOFOLLOW) < 0)
        return entry->d_type;
    return IFTODT(metadata.st_mode);
}

/* The capacity of `entries` is `count` rounded up to a power of two. */
static int append_entry(weft_listing *listing, const char *name, unsigned char type)
{
    if ((listing->count & (listing->count - 1)) == 0) {
        weft_entry *resized =
            realloc(listing->entries, MAX(2 * listing->count, 1) * sizeof *resized);
        if (!resized)
            return -ENOMEM;
        listing->entries = resized;
    }
    char *copy = strdup(name);
    if (!copy)
        return -ENOMEM;
    listing->entries[listing->count++] = (weft_entry){copy, type};
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const weft_entry *)a)->name, ((const weft_entry *)b)->name);
}

static WEFT_ASYNC((weft_listing, weft_listing_free), list_job, ((const char *, path)),
                  ((DIR *, directory, closedir), (weft_listing, listing, weft_listing_free)))
{
    my->directory = opendir(my->path);
    if (!my->directory)
        WEFT_FAIL(-errno);
    for (struct dirent *entry; errno = 0, entry = readdir(my->directory);) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            WEFT_CHECK(
                append_entry(&my->listing, entry->d_name, get_entry_type(my->directory, entry)));
    }
    WEFT_CHECK(-errno);
    if (my->listing.count)
        qsort(my->listing.entries, my->listing.count, sizeof(weft_entry), compare_names);
    WEFT_RETURN(weft_take(my->listing));
}
WEFT_END

weft_future(weft_listing) weft_list_directory(const char *path)
{
    return RUN_ON_FILE_POOL(list_job(path));
}
