# With its functions aligned, it runs alike in every program that it is linked into.
kernels = static_library(
    'kernels',
    files('kernels/leaves.c', 'kernels/problem.c'),
    c_args: ['-falign-functions=64'],
)

bench_sources = files(
    'channels.c',
    'control.c',
    'executor.c',
    'large_values.c',
    'main.c',
    'parallel.c',
    'sockets.c',
    'streams.c',
    'sync.c',
    'system.c',
    'timers.c',
)

weft_bench = executable('weft-bench', bench_sources, link_with: kernels, dependencies: weft_static_dep)
executable('weft-bench-shared', bench_sources, link_with: kernels, dependencies: weft_dep)

threads = dependency('threads')
epoll_baseline = executable('epoll-baseline', 'peers/c/epoll.c', dependencies: threads)
echo_load = executable('echo-load', 'peers/c/load.c')

serial_bench = executable('serial-bench', 'peers/c/openmp.c', link_with: kernels)

libuv = dependency('libuv', required: false)
if libuv.found()
    executable('libuv-bench', 'peers/c/libuv.c', 'peers/c/libuv_system.c', dependencies: [libuv, threads])
endif
