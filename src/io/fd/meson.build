library_sources += files(
    'descriptor.c',
    'fd_stream.c',
    'kind.c',
    'message.c',
    'polled_fd.c',
    'readiness.c',
    'sigpipe.c',
    'spawn_gate.c',
    'splice.c',
    'transfer.c',
    'urgent_mark.c',
)
