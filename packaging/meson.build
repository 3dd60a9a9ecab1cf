# How other builds find Weft: as a subproject, by pkg-config, and by CMake.

meson.override_dependency('weft', weft_dep, static: false)
meson.override_dependency('weft', weft_static_dep, static: true)

import('pkgconfig').generate(libweft, name: 'Weft', filebase: 'weft', description: 'Async/await and a work-stealing runtime for C')

paths = {
    'version': meson.project_version(),
    'libdir': get_option('prefix') / get_option('libdir'),
    'includedir': get_option('prefix') / get_option('includedir'),
    'ck_libdir': ck.get_variable(pkgconfig: 'libdir', default_value: ''),
}
foreach name : ['weft-config.cmake', 'weft-config-version.cmake']
    configure_file(
        input: name + '.in',
        output: name,
        configuration: paths,
        install_dir: get_option('libdir') / 'cmake/weft',
    )
endforeach

install_data('../tools/weft_gdb.py')
