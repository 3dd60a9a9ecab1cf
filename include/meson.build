public_includes = include_directories('.')
subdir('weft/detail')

install_subdir(
    'weft',
    install_dir: get_option('includedir'),
    exclude_files: ['detail/meson.build', 'detail/successor.h.in'],
)
