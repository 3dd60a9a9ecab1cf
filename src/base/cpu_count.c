#include "base/cpu_count.h"

#include "base/compiler.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned count_affinity_cpus(void)
{
    cpu_set_t mask[8]; /* the kernel's limit of 8,192 */
    return sched_getaffinity(0, sizeof mask, mask) == 0 ? (unsigned)CPU_COUNT_S(sizeof mask, mask)
                                                        : 1;
}

static FILE *open_in(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX ? fopen(path, "re")
                                                                            : nullptr;
}

/* Reads up to two numbers. One that is missing, or is "max", is 0. */
static void read_numbers(const char *directory, const char *name, long *first, long *second)
{
    char text[64] = "";
    FILE *file = open_in(directory, name);
    if (file) {
        if (!fgets(text, sizeof text, file))
            text[0] = '\0';
        fclose(file);
    }
    char *rest;
    *first = strtol(text, &rest, 10);
    if (second)
        *second = strtol(rest, nullptr, 10);
}

static unsigned read_quota(const char *group, bool is_v2)
{
    long quota;
    long period;
    if (is_v2) {
        read_numbers(group, "cpu.max", &quota, &period);
    } else {
        read_numbers(group, "cpu.cfs_quota_us", &quota, nullptr);
        read_numbers(group, "cpu.cfs_period_us", &period, nullptr);
    }
    return quota > 0 && period > 0 ? (unsigned)MIN((quota - 1) / period + 1, UINT_MAX) : UINT_MAX;
}

static bool has_cpu_controller(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ",\n"));) {
        if (strcmp(name, "cpu") == 0)
            return true;
    }
    return false;
}

/* Finds this process's group among lines of "id:controllers:path". */
static bool find_group(const char *root, bool is_v2, char group[PATH_MAX])
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    bool found = false;
    char line[PATH_MAX];
    while (!found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (is_v2 ? !*controllers : has_cpu_controller(controllers));
        if (found)
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    fclose(file);
    return found;
}

/* The minimum quota from the process's group up to `mount_point`, which shows the group
 * `mount_root`. */
static unsigned find_min_quota(const char *root, const char *mount_point, const char *mount_root,
                               bool is_v2)
{
    char group[PATH_MAX];
    size_t prefix_length = strcmp(mount_root, "/") == 0 ? 0 : strlen(mount_root);
    if (!find_group(root, is_v2, group) || strncmp(group, mount_root, prefix_length) != 0)
        return UINT_MAX;
    if (group[prefix_length] != '/' && group[prefix_length] != '\0')
        return UINT_MAX; /* a sibling of `mount_root`, whose name starts with its name */

    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s%s", root, mount_point, group + prefix_length) >= PATH_MAX)
        return UINT_MAX;
    char *below_mount = path + strlen(root) + strlen(mount_point);
    unsigned min_count = UINT_MAX;
    for (;;) {
        unsigned quota = read_quota(path, is_v2);
        min_count = MIN(min_count, quota);
        char *slash = strrchr(below_mount, '/');
        if (!slash)
            return min_count;
        *slash = '\0';
    }
}

/* Decodes in place the octal escapes, such as \040 for a space, of a path in mountinfo. */
static char *unescape_path(char *path)
{
    char *output = path;
    for (const char *input = path; *input; input++) {
        if (input[0] == '\\' && strspn(input + 1, "01234567") >= 3) {
            *output++ = (char)((input[1] - '0') << 6 | (input[2] - '0') << 3 | (input[3] - '0'));
            input += 3;
        } else {
            *output++ = *input;
        }
    }
    *output = '\0';
    return path;
}

/* A line is "id parent device mount_root mount-point options... - type source super-options". */
static unsigned find_mount_quota(const char *root, char *line)
{
    char *tail = strstr(line, " - cgroup");
    if (!tail)
        return UINT_MAX;
    bool is_v2 = strncmp(tail, " - cgroup2 ", strlen(" - cgroup2 ")) == 0;
    if (!is_v2 && !has_cpu_controller(strrchr(tail, ' ') + 1))
        return UINT_MAX;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *mount_root = strsep(&line, " ");
    char *mount_point = strsep(&line, " ");
    if (!mount_point)
        return UINT_MAX;
    return find_min_quota(root, unescape_path(mount_point), unescape_path(mount_root), is_v2);
}

unsigned weft__get_cpu_count(const char *root)
{
    unsigned min_count = count_affinity_cpus();
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return min_count;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, mounts)) {
        unsigned quota = find_mount_quota(root, line);
        min_count = MIN(min_count, quota);
    }
    fclose(mounts);
    return min_count;
}
