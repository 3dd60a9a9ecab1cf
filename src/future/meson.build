library_sources += files(
    'adapter.c',
    'backtrace.c',
    'borrow.c',
    'driver.c',
    'frame.c',
    'future.c',
    'local.c',
    'named.c',
    'nesting.c',
    'ownership.c',
    'simple.c',
    'yield.c',
)
subdir('combinator')
