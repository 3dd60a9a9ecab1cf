unit_tests += [
    'future/async',
    'future/cancellation',
    'future/combinator/combine',
    'future/leaf',
    'future/local',
    'future/misuse',
    'future/ownership',
    'future/simple',
]
fake_stack_exemptions += 'future/misuse'
