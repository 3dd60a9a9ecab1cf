unit_tests += [
    'io/process/exec',
    'io/process/host',
    'io/process/process',
    'io/process/signal',
]
