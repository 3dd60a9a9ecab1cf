stress_programs = {
    'faults': files(
        'faults/buffers.c',
        'faults/files.c',
        'faults/inspection.c',
        'faults/pools.c',
        'faults/runtimes.c',
        'faults/sockets.c',
        'faults/splice.c',
        'faults/sweep.c',
        'faults/sync.c',
        'faults/system.c',
        'faults/tasks.c',
        'faults/coverage.c',  # last, to run last
    ),
    'soak': files(
        'soak/actor.c',
        'soak/channels.c',
        'soak/inspection.c',
        'soak/items.c',
        'soak/locks.c',
        'soak/main.c',
        'soak/pools.c',
        'soak/round.c',
        'soak/sockets.c',
        'soak/tasks.c',
        'soak/timers.c',
    ),
}

foreach name, sources : stress_programs
    program = executable(
        'stress-' + name,
        sources + files('expect.c'),
        include_directories: test_includes,
        c_args: assertion_flag,
        link_with: [harness, interposed_weft],
        dependencies: [check, library_dependencies],
        build_by_default: false,
    )
    test(
        'stress/' + name,
        program,
        suite: 'stress',
        priority: 2, # the longest tests start first, so that no core is idle at the end
        protocol: 'tap',
        timeout: 1200,
        env: {
            'ASAN_OPTIONS': 'detect_stack_use_after_return=1',
            'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
            'TSAN_OPTIONS': 'halt_on_error=1',
        },
    )
endforeach

test(
    'stress/imports',
    find_program('python3'),
    args: files('imports.py'),
    depends: libweft.get_static_lib(),
    suite: 'compilers',
    protocol: 'tap',
    env: {
        'PYTHONPATH': meson.current_source_dir() / '../support',
        'PYTHONDONTWRITEBYTECODE': '1',
        'WEFT_BUILD': meson.project_build_root(),
        'WEFT_COMPILERS': '',
        'WEFT_EMULATOR': '',
        'WEFT_LIBRARY': libweft.get_static_lib().full_path(),
    },
)
