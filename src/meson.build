private_includes = include_directories('.')

ck = dependency('ck')
library_dependencies = [dependency('threads'), ck, cc.find_library('atomic')]

library_sources = []
subdir('base')
subdir('future')
subdir('sync')
subdir('reactor')
subdir('executor')
subdir('io')
subdir('parallel')
subdir('inspect')
subdir('testing')

libweft = both_libraries(
    'weft',
    library_sources,
    include_directories: [public_includes, private_includes],
    dependencies: library_dependencies,
    c_args: ['-fno-semantic-interposition', '-Wmissing-prototypes', library_assertion_flag],
    # A thread that has used Weft calls back into it when it exits.
    link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'weft.map'],
    link_depends: 'weft.map',
    gnu_symbol_visibility: 'hidden',
    version: meson.project_version(),
    # A parent project's choice of standard would otherwise apply here too.
    override_options: ['c_std=gnu2x'],
    install: true,
)

weft_dep = declare_dependency(
    include_directories: public_includes,
    link_with: libweft.get_shared_lib(),
)
weft_static_dep = declare_dependency(
    include_directories: public_includes,
    link_with: libweft.get_static_lib(),
    dependencies: library_dependencies,
)
