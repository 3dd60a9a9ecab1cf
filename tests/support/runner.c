/* Runs a program's tests, and reports them in the Test Anything Protocol, which has skips. */
#include "harness.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SKIP_MARK "# SKIP "

constexpr int TIMEOUT_SECONDS = 120;
constexpr int MAX_TESTS = 256;
constexpr int SCALE_DIVISOR = 10;

static struct registered_test {
    const TTest *test;
    int rounds;
} tests[MAX_TESTS];
static int test_count, reported_count, failure_count;
static unsigned current_tool;

static long blocks_before;
static int descriptors_before;

int count_open_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(directory);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

static void record_baseline(void)
{
    weft_free(weft_alloc(1, 1), 1, 1); /* this thread's cache is created at its first free */
    weft_trim_memory();
    blocks_before = get_live_block_count();
    descriptors_before = count_open_descriptors();
}

static void check_for_leaks(void)
{
    weft_trim_memory();
    ck_assert_int_eq(get_live_token_count(), 0);
    ck_assert_int_eq(get_live_block_count(), blocks_before);
    ck_assert_int_eq(count_open_descriptors(), descriptors_before);
}

void register_test(const TTest *test, int rounds)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = (struct registered_test){test, rounds};
}

bool is_under(unsigned tools)
{
    return tools & current_tool;
}

static unsigned parse_tool_name(const char *name)
{
    return !name                           ? 0
           : strcmp(name, "qemu") == 0     ? QEMU
           : strcmp(name, "valgrind") == 0 ? VALGRIND
                                           : 0;
}

void skip_under(unsigned tools, const char *reason)
{
    if (is_under(tools))
        ck_abort_msg(SKIP_MARK "%s", reason);
}

int scale_count(int count)
{
    return is_under(QEMU | VALGRIND) ? count / SCALE_DIVISOR : count;
}

static void report_result(const char *name, int round, TestResult *result)
{
    const char *message = tr_msg(result);
    bool is_skipped = strncmp(message, SKIP_MARK, strlen(SKIP_MARK)) == 0;
    bool has_failed = tr_rtype(result) != CK_PASS && !is_skipped;
    failure_count += has_failed;
    printf("%s %d - %s/%d", has_failed ? "not ok" : "ok", ++reported_count, name, round);
    if (has_failed)
        printf(": %s:%d: %s", tr_lfile(result), tr_lno(result), message);
    else if (is_skipped)
        printf(" %s", message);
    putchar('\n');
    fflush(stdout);
}

/* Each test is one check test case, so CK_RUN_CASE=NAME selects it. */
static void run_test(const TTest *test, int round)
{
    TCase *test_case = tcase_create(test->name);
    tcase_set_timeout(test_case, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(test_case, record_baseline, check_for_leaks);
    tcase_add_loop_test(test_case, test, round, round + 1);
    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, test_case);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_SILENT);
    if (srunner_ntests_run(runner)) {
        TestResult **results = srunner_results(runner);
        report_result(test->name, round, results[0]);
        free((void *)results);
    }
    srunner_free(runner);
}

int main(void)
{
    current_tool = parse_tool_name(getenv("WEFT_UNDER"));
    for (int i = 0; i < test_count; i++) {
        for (int round = 0; round < tests[i].rounds; round++)
            run_test(tests[i].test, round);
    }
    printf("1..%d\n", reported_count);
    return failure_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
