library_sources += files(
    'broadcast.c',
    'channel.c',
    'oneshot.c',
    'queue.c',
    'queue_transfer.c',
)
