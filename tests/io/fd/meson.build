unit_tests += [
    'io/fd/copy',
    'io/fd/descriptor',
    'io/fd/kinds',
    'io/fd/shared',
    'io/fd/splice',
    'io/fd/urgent_mark',
]
