if (
    meson.is_cross_build()
    or get_option('b_sanitize') != 'none'
    or get_option('b_coverage')
    or not add_languages('cpp', required: false, native: false)
)
    subdir_done()
endif
cpp = meson.get_compiler('cpp')
if not cpp.has_header('relacy/relacy.hpp')
    subdir_done()
endif

fs = import('fs')
checked_sources = files(
    'models/bias.c',
    'models/box.c',
    'models/channels.c',
    'models/checker.c',
    'models/deque.c',
    'models/events.c',
    'models/forks.c',
    'models/inspect.c',
    'models/locks.c',
    'models/reactor.c',
    'models/runtime.c',
    'models/scopes.c',
    'models/signals.c',
    'models/streams.c',
    'models/task.c',
    'models/task_state.c',
)

# Each library source is compiled through a generated wrapper, so that compile_commands.json does not
# give linters and editors these flags for it.
including = generator(
    find_program('echo'),
    arguments: '#include "@INPUT@"',
    capture: true,
    output: 'checked-@PLAINNAME@', # under its own name it could include itself
)
foreach source : library_sources
    if fs.name(source) != 'reclaim.c'
        checked_sources += including.process(source, preserve_path_from: meson.project_source_root())
    endif
endforeach

# The library and the models, instrumented, and optimised alike in every type of build.
checked = static_library(
    'model-checked',
    checked_sources,
    include_directories: [include_directories('overrides'), public_includes, private_includes],
    dependencies: library_dependencies,
    c_args: [
        ['-include', meson.current_source_dir() / 'overrides/prelude.h'],
        ['-iquote', meson.global_build_root()],
        ['-fsanitize=thread', '-fno-builtin', '-U_FORTIFY_SOURCE', '-DDEQUE_INLINE_CAPACITY=2'],
        assertion_flag,
    ],
    override_options: ['b_lto=false', 'optimization=1'],
    build_by_default: false,
)

weft_model = executable(
    'weft-model',
    files(
        'checker/accesses.c',
        'checker/heap.c',
        'checker/shadow.cpp',
        'checker/sites.c',
        'checker/thread_locals.c',
        'checker/threads.cpp',
        'main.c',
        'models/model.c',
        'system/clock.c',
        'system/descriptors.c',
        'system/process.c',
        'system/reclaim.c',
        'system/signals.c',
        'system/threads.c',
    ),
    include_directories: [public_includes, private_includes],
    dependencies: dependency('threads'),
    c_args: assertion_flag,
    link_whole: checked,
    # Relacy switches stacks with longjmp, which a fortified or shadow-stack build forbids.
    cpp_args: [
        '-U_FORTIFY_SOURCE',
        cpp.get_supported_arguments('-fcf-protection=none'),
        '-std=c++23', # Meson 1.0 does not accept it as cpp_std
    ],
    link_args: ['-Wl,--wrap=weft__get_cpu_count,--wrap=weft__get_event_count,--wrap=fcntl64'],
    override_options: ['b_lto=false', 'optimization=2', 'cpp_std=none'],
    build_by_default: false,
)

foreach name : ['models', 'orderings']
    test(
        'model/' + name,
        find_program('python3'),
        args: ['-B', files('check.py'), name, weft_model],
        suite: 'model',
        protocol: 'tap',
        timeout: 0, # each search has its own, which grows with WEFT_SOAK
        priority: 1,
    )
endforeach
