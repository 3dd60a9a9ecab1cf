sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
fuzz_c_args = sanitizers + ['-fsanitize=fuzzer-no-link', '-O1', assertion_flag]
fuzz_link_args = sanitizers + ['-fsanitize=fuzzer']

if get_option('b_sanitize') != 'none' or not cc.links(
    'int LLVMFuzzerTestOneInput(void) { return 0; }',
    args: fuzz_link_args,
    name: 'libFuzzer',
)
    subdir_done()
endif

fuzzed_weft = static_library(
    'weft-fuzzed',
    library_sources,
    include_directories: [public_includes, private_includes],
    dependencies: library_dependencies,
    c_args: fuzz_c_args,
    build_by_default: false,
)

kv_server = '../../examples/kv-server'

foreach name, fuzzer : {
    'address': {'runs': 300000},
    'buffered': {'runs': 20000},
    'cgroups': {
        'runs': 100000,
        'sources': ['../../src/base/cpu_count.c'],
        'c_args': [
            '-Dfopen=fuzzed_fopen',
            '-Dsched_getaffinity=fuzzed_sched_getaffinity',
            '-U_FILE_OFFSET_BITS', # which would rename fuzzed_fopen to fopen64
        ],
    },
    'request': {
        'runs': 20000,
        'sources': [kv_server / 'blob.c', kv_server / 'inline.c', kv_server / 'request.c'],
    },
}
    program = executable(
        name,
        [name + '.c', 'input.c', fuzzer.get('sources', [])],
        include_directories: [public_includes, private_includes, kv_server],
        link_with: fuzzed_weft,
        dependencies: library_dependencies,
        c_args: fuzz_c_args + fuzzer.get('c_args', []),
        link_args: fuzz_link_args,
        build_by_default: false,
    )
    test(
        'fuzz' / name,
        program,
        args: [
            '-seed=1',
            '-runs=@0@'.format(fuzzer['runs']),
            '-error_exitcode=1', # to Meson, the usual 77 is a skip
            '-max_len=512',
            '-len_control=0',
            '-dict=' + meson.current_source_dir() / name + '.dict',
        ],
        suite: 'fuzz',
        timeout: 600,
        # A request may announce a word of 512 MiB, which ASan would be slow to poison.
        env: {'ASAN_OPTIONS': 'max_allocation_size_mb=32:allocator_may_return_null=1'},
    )
endforeach
