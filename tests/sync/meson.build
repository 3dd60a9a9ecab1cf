unit_tests += [
    'sync/channel/broadcast',
    'sync/channel/queue',
    'sync/completion',
    'sync/event',
    'sync/lock',
    'sync/property',
    'sync/token',
]
