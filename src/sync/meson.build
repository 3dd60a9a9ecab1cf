library_sources += files(
    'barrier.c',
    'completion.c',
    'cond.c',
    'notify.c',
    'once.c',
    'permit_queue.c',
    'semaphore.c',
    'token.c',
    'wait_group.c',
    'wait_queue.c',
    'wake_list.c',
)
subdir('channel')
