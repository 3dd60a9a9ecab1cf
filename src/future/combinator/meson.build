library_sources += files(
    'child_wakers.c',
    'combine.c',
    'group.c',
)
