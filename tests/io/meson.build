unit_tests += [
    'io/stream/buffered',
    'io/stream/fast_path',
    'io/stream/stream',
    'io/fd/descriptor',
    'io/fd/splice',
    'io/net/address',
    'io/net/datagram',
    'io/net/dns',
    'io/net/races',
    'io/net/socket',
    'io/fs/file',
    'io/process/process',
    'io/process/signal',
]
fake_stack_exemptions += 'io/stream/fast_path'
