unit_tests += [
    'testing/simulation',
]
