unit_tests += [
    'io/net/address',
    'io/net/datagram',
    'io/net/dns',
    'io/net/ports',
    'io/net/races',
    'io/net/socket',
    'io/net/system_resolver',
]
