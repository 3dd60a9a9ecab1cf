project(
    'weft',
    'c',
    version: '0.1.0',
    license: 'MIT',
    meson_version: '>=1.0',
    default_options: [
        'c_std=gnu2x', # C23, as Meson 1.0 spells it
        'buildtype=debugoptimized',
        'warning_level=3',
        'default_library=both',
    ],
)

cc = meson.get_compiler('c')
required_versions = {'gcc': '>=16', 'clang': '>=22'}
if cc.get_id() not in required_versions or not cc.version().version_compare(required_versions[cc.get_id()])
    error(
        'Weft requires GCC 16 or clang 22, or later, but the C compiler is @0@ @1@.'.format(cc.get_id(), cc.version()),
        'Set CC to a newer one, such as CC=clang-22, and use a new build directory.',
    )
endif

add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', language: 'c')

# The library checks its own invariants under a sanitizer, and in the copies that the tests link.
assertion_flag = '-DWEFT_ASSERTIONS=1'
library_assertion_flag = get_option('b_sanitize') == 'none' ? [] : assertion_flag

subdir('include')
subdir('src')
subdir('packaging')
if get_option('programs') and not meson.is_subproject()
    subdir('examples')
    subdir('bench')
    if get_option('tests').allowed()
        subdir('tests')
    endif
endif
