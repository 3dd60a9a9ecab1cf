/* The default number of workers, against mock /proc and cgroup trees. */
#include "base/cpu_count.h"

#include "harness.h"

#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define V2_MOUNT "30 24 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
#define V1_MOUNTS                                                                                  \
    "31 24 0:27 / /cpuset rw - cgroup cgroup rw,cpuset\n"                                          \
    "32 24 0:28 /docker/x /cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
#define V1_GROUPS "3:cpuset:/other\n2:cpu,cpuacct:/docker/x/job\n0::/\n"

static const struct scenario {
    unsigned quota; /* UINT_MAX if there is none */
    const char *mounts;
    const char *groups;
    const char *files[3][2];
} scenarios[] = {
    {1, V2_MOUNT, "0::/a/b\n", {{"cg/a/b/cpu.max", "50000 100000\n"}}},
    {1,
     V2_MOUNT,
     "0::/a/b\n",
     {{"cg/a/b/cpu.max", "max 100000\n"}, {"cg/a/cpu.max", "100000 100000\n"}}},
    {1, V2_MOUNT, "0::/\n", {{"cg/cpu.max", "1000 100000\n"}}},
    {1,
     "30 24 0:26 /a\\134x2d1 /c\\0401 rw - cgroup2 cgroup2 rw\n",
     "0::/a\\x2d1/b\n",
     {{"c 1/b/cpu.max", "50000 100000\n"}}},
    {UINT_MAX,
     "30 24 0:26 /a /cg rw - cgroup2 cgroup2 rw\n",
     "0::/ab\n",
     {{"cgb/cpu.max", "50000 100000\n"}}},
    {2, V2_MOUNT, "0::/a\n", {{"cg/a/cpu.max", "150000 100000\n"}}},
    {4096, V2_MOUNT, "0::/a\n", {{"cg/a/cpu.max", "4096 1\n"}}},
    {UINT_MAX,
     V2_MOUNT,
     "0::/a\n",
     {{"cg/a/cpu.max", "max 100000\n"}, {"cg/z/cpu.max", "1 100000\n"}}},
    {1,
     V1_MOUNTS V2_MOUNT,
     V1_GROUPS,
     {{"cpu/job/cpu.cfs_quota_us", "-1\n"},
      {"cpu/cpu.cfs_quota_us", "50000\n"},
      {"cpu/cpu.cfs_period_us", "100000\n"}}},
    {UINT_MAX,
     V1_MOUNTS,
     V1_GROUPS,
     {{"cpu/job/cpu.cfs_quota_us", "-1\n"}, {"cpu/job/cpu.cfs_period_us", "100000\n"}}},
    {UINT_MAX,
     "nonsense\n - cgroup\n - cgroup2 x\n" V2_MOUNT,
     "nonsense\n0::/\n",
     {{"cg/cpu.max", "5 0"}}},
};

static void write_file(const char *root, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

TEST_ROUNDS(the_default_is_the_minimum_of_the_quotas_and_the_mask,
            sizeof scenarios / sizeof *scenarios)
{
    const struct scenario *scenario = &scenarios[round];
    char root[] = P_tmpdir "/weft-cgroup-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(root));
    write_file(root, "proc/self/mountinfo", scenario->mounts);
    write_file(root, "proc/self/cgroup", scenario->groups);
    for (int i = 0; i < 3 && scenario->files[i][0]; i++)
        write_file(root, scenario->files[i][0], scenario->files[i][1]);
    unsigned cpus = weft__get_cpu_count(root);
    ASSERT_OK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));

    cpu_set_t mask;
    ASSERT_OK(sched_getaffinity(0, sizeof mask, &mask));
    unsigned allowed = (unsigned)CPU_COUNT(&mask);
    ck_assert_uint_eq(cpus, scenario->quota < allowed ? scenario->quota : allowed);
}

TEST(a_default_runtime_follows_the_affinity_mask)
{
    pin_to_current_cpu();
    weft_runtime *runtime;
    ASSERT_OK(weft_runtime_new(&runtime, nullptr));
    ck_assert_uint_eq(weft_runtime_workers(runtime), 1);
    weft_runtime_destroy(runtime);
}
