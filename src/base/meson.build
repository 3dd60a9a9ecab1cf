library_sources += files(
    'bias.c',
    'clock.c',
    'cpu_count.c',
    'event_count.c',
    'fence.c',
    'lock.c',
    'memory.c',
    'panic.c',
    'thread_context.c',
)
