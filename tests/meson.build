check = dependency('check', required: get_option('tests'))
if not check.found()
    subdir_done()
endif

add_test_setup(
    'valgrind',
    exe_wrapper: [
        'valgrind',
        '--quiet',
        '--error-exitcode=99',
        '--fair-sched=yes',
        '--leak-check=full',
        # A thread that still runs at an exit, or is gone after a fork, has a "possibly lost" block.
        '--errors-for-leak-kinds=definite,indirect',
        '--show-leak-kinds=definite,indirect',
    ],
    env: {'WEFT_UNDER': 'valgrind'},
)

# The library again, with its allocations and threads counted and made to fail on request.
interposed_weft = static_library(
    'weft-interposed',
    library_sources,
    include_directories: [public_includes, private_includes],
    dependencies: library_dependencies,
    c_args: ['-include', meson.current_source_dir() / 'support/interpose.h', assertion_flag],
    build_by_default: false,
)

test_includes = [public_includes, private_includes, include_directories('support')]

harness = static_library(
    'harness',
    files(
        'support/faults.c',
        'support/harness.c',
        'support/probes.c',
        'support/runner.c',
        'support/streams.c',
    ),
    include_directories: test_includes,
    c_args: assertion_flag,
    dependencies: check,
    build_by_default: false,
)

unit_tests = []
fake_stack_exemptions = []
subdir('base')
subdir('future')
subdir('sync')
subdir('reactor')
subdir('executor')
subdir('inspect')
subdir('io')
subdir('parallel')
subdir('testing')

foreach name : unit_tests
    program = executable(
        name.replace('/', '-'),
        name + '.c',
        include_directories: test_includes,
        c_args: assertion_flag,
        link_with: [harness, interposed_weft],
        dependencies: [check, library_dependencies],
        build_by_default: false,
    )
    # ASan's fake stacks would hide locals from the stack-pointer check that these tests exercise.
    fake_stacks = name in fake_stack_exemptions ? '0' : '1'
    test(
        name,
        program,
        protocol: 'tap',
        timeout: 600,
        env: {
            'ASAN_OPTIONS': 'detect_stack_use_after_return=' + fake_stacks,
            'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
            'TSAN_OPTIONS': 'halt_on_error=1',
        },
    )
endforeach

subdir('fuzz')

compilers = []
foreach name, version : {'gcc': required_versions['gcc'], 'clang-22': required_versions['clang']}
    if find_program(name, version: version, required: false).found()
        compilers += name
    endif
endforeach

# The suite 'compilers' runs them itself, and needs a library that has no sanitizer in it.
foreach name, suite : {
    'compile/headers': 'compilers',
    'compile/layout': 'compilers',
    'compile/mistakes': 'compilers',
    'compile/reference': 'compilers',
    'compile/symbols': 'compilers',
    'programs/chat': 'programs',
    'programs/debugging': 'compilers',
    'programs/examples': 'programs',
    'programs/integrations': 'programs',
    'programs/installed': 'compilers',
    'programs/servers': 'programs',
    'programs/users': 'compilers',
}
    test(
        name,
        find_program('python3'),
        args: files(name + '.py'),
        depends: [libweft.get_static_lib(), weft_bench, epoll_baseline, echo_load, serial_bench, examples],
        suite: suite,
        protocol: 'tap',
        timeout: 600,
        priority: 1,
        env: {
            'PYTHONPATH': meson.current_source_dir() / 'support',
            'PYTHONDONTWRITEBYTECODE': '1',
            'WEFT_BUILD': meson.project_build_root(),
            'WEFT_COMPILERS': ' '.join(compilers),
            'WEFT_SANITIZERS': get_option('b_sanitize'),
            'WEFT_EMULATOR': ' '.join(meson.get_external_property('emulator', [])),
        },
    )
endforeach

subdir('model')
subdir('stress')
