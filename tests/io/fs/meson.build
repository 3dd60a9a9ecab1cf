unit_tests += [
    'io/fs/close',
    'io/fs/file',
    'io/fs/kinds',
    'io/fs/position',
]
