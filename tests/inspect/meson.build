unit_tests += [
    'inspect/dump',
    'inspect/long_poll',
    'inspect/metrics',
    'inspect/trace',
]
