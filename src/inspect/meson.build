library_sources += files(
    'dump.c',
    'metrics.c',
    'print.c',
    'snapshot.c',
    'trace.c',
)
