unit_tests += [
    'base/bias',
    'base/clock',
    'base/cpu_count',
    'base/lock',
    'base/memory',
    'base/thread_context',
]
