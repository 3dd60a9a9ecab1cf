/*
 * A list of started tasks, by which a shutdown wakes them and a dump finds them. A task is
 * registered at its first suspension: one that ends in a single poll never acquires the lock.
 */
#ifndef WEFT_EXECUTOR_TASK_OWNED_TASKS_H
#define WEFT_EXECUTOR_TASK_OWNED_TASKS_H

#include "base/lock.h"
#include "executor/task/task.h"

struct owned_tasks {
    unsigned id; /* not 0; each task in the list has it as `origin.owner_id` */

    OWN_CACHE_LINE struct lock lock;
    CK_LIST_HEAD(, task) tasks;
};

/* By the owner of the task's scheduled bit. */
void weft__owned_tasks_register(struct owned_tasks *list, struct task *task);
void weft__owned_tasks_remove(struct owned_tasks *list, struct task *task);

typedef void task_visitor(struct task *task, void *state);

/* By any thread. `visit` runs under the lock, which keeps each task alive: a task is removed before
 * it completes. */
void weft__owned_tasks_visit(struct owned_tasks *list, task_visitor *visit, void *state);
bool weft__owned_tasks_is_empty(struct owned_tasks *list);

#endif
