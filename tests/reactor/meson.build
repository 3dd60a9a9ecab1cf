unit_tests += [
    'reactor/driver',
    'reactor/io/source',
    'reactor/time/retry',
    'reactor/time/timeout',
    'reactor/time/timers',
    'reactor/time/wheel',
]
