library_sources += files(
    'adopt.c',
    'blocking_io.c',
    'directory.c',
    'file.c',
    'file_close.c',
    'file_stream.c',
    'path.c',
)
