library_sources += files(
    'exec.c',
    'process.c',
    'reaper.c',
    'redirect.c',
    'run.c',
    'signal.c',
    'signal_thread.c',
    'spawn.c',
    'wait.c',
)
