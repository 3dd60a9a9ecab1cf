/* Searches one model. check.py runs many searches; run one directly to reproduce a failure. */
#include "models/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct model __start_model_list[], __stop_model_list[];

static const char usage[] =
    "usage: weft-model models\n"
    "       weft-model sites\n"
    "       weft-model search MODEL PREEMPTIONS FIRST_SEED RUNS [SITE ORDER FAILURE_ORDER]\n"
    "With 0 preemptions the schedules are random. A search prints its number of runs and its\n"
    "fault, and then the sites that it visited. Give the addresses in a fault to addr2line.\n"
    "It prints a fault's history unless WEFT_MODEL_QUIET is set.\n";

static const struct model *selected_model;

static void run_selected_model(void)
{
    model_run(selected_model);
}

static void print_models(void)
{
    for (const struct model *model = __start_model_list; model < __stop_model_list; model++)
        printf("%s\t%u\t%u\t%s\n", model->name, model->runs, model->preemptions,
               model->fault ? model->fault : "");
}

static const struct model *find_model(const char *name)
{
    for (const struct model *model = __start_model_list; model < __stop_model_list; model++) {
        if (strcmp(model->name, name) == 0)
            return model;
    }
    return nullptr;
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "models") == 0) {
        print_models();
        return 0;
    }
    if (count == 2 && strcmp(arguments[1], "sites") == 0) {
        print_sites(0);
        return 0;
    }
    if ((count != 6 && count != 9) || strcmp(arguments[1], "search") != 0 ||
        !(selected_model = find_model(arguments[2]))) {
        fputs(usage, stderr);
        return 2;
    }
    if (count == 9)
        weaken_site(arguments[6], arguments[7], arguments[8]);
    struct search search = {
        .model = run_selected_model,
        .preemptions = (unsigned)strtoul(arguments[3], nullptr, 10),
        .first_seed = strtoull(arguments[4], nullptr, 10),
        .runs = strtoull(arguments[5], nullptr, 10),
        .prints_history = !getenv("WEFT_MODEL_QUIET"),
    };
    const char *fault = model_search(&search);
    printf("%" PRIu64 "\t%s\n", search.runs, fault ? fault : "");
    print_sites(1);
    return fault != nullptr;
}
