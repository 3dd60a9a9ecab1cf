library_sources += files(
    'for.c',
    'reduce.c',
    'sort.c',
)
