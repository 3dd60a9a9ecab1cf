unit_tests += [
    'parallel/loops',
    'parallel/sort',
]
