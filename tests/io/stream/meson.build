unit_tests += [
    'io/stream/buffered',
    'io/stream/close',
    'io/stream/fast_path',
    'io/stream/long_transfers',
    'io/stream/stream',
]
fake_stack_exemptions += ['io/stream/close', 'io/stream/fast_path']
