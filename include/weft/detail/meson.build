await_limit = 8192

successors = []
foreach n : range(await_limit)
    successors += '#define WEFT_AFTER_@0@ @1@'.format(n, n + 1)
endforeach

configure_file(
    input: 'successor.h.in',
    output: 'successor.h',
    configuration: {'limit': await_limit, 'successors': '\n'.join(successors)},
    install_dir: get_option('includedir') / 'weft/detail',
)
