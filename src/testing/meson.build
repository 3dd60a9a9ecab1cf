library_sources += files(
    'counting_allocator.c',
    'simulation.c',
    'sweep.c',
)
