#include "executor/task/owned_tasks.h"

void weft__owned_tasks_register(struct owned_tasks *list, struct task *task)
{
    DEBUG_ASSERT(!task_is_registered(task));
    task->origin = (struct task_origin){task->origin.spawn_time, list->id,
                                        intern_spawn_site(task->unregistered.site)};
    lock_acquire(&list->lock);
    CK_LIST_INSERT_HEAD(&list->tasks, task, owned_link);
    lock_release(&list->lock);
}

void weft__owned_tasks_remove(struct owned_tasks *list, struct task *task)
{
    DEBUG_ASSERT(task->origin.owner_id == list->id);
    lock_acquire(&list->lock);
    CK_LIST_REMOVE(task, owned_link);
    lock_release(&list->lock);
}

void weft__owned_tasks_visit(struct owned_tasks *list, task_visitor *visit, void *state)
{
    struct task *task;
    lock_acquire(&list->lock);
    CK_LIST_FOREACH (task, &list->tasks, owned_link)
        visit(task, state);
    lock_release(&list->lock);
}

bool weft__owned_tasks_is_empty(struct owned_tasks *list)
{
    lock_acquire(&list->lock);
    bool is_empty = CK_LIST_EMPTY(&list->tasks);
    lock_release(&list->lock);
    return is_empty;
}
