library_sources += files(
    'buffer.c',
    'copy.c',
    'fast_path.c',
    'finalize.c',
    'half.c',
    'linger.c',
    'pair.c',
    'read.c',
    'scan.c',
    'stream.c',
    'write.c',
    'write_buffer.c',
)
