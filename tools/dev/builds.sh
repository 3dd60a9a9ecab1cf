# The builds, and running their tests.

strict=(-Dtests=enabled -Dwerror=true)

# The suites whose result does not depend on the build, and which therefore run in only one.
once=(--no-suite compilers --no-suite model --no-suite fuzz)

# configure DIRECTORY [MESON OPTIONS]. Setting up again notices newly installed packages.
configure() {
    local reconfigure=() log
    [[ ! -f $1/build.ninja ]] || reconfigure=(--reconfigure)
    log=$(meson setup "${reconfigure[@]}" "$@" 2>&1) || {
        echo "$log" >&2
        return 1
    }
}

configure_gcc() {
    CC=gcc CXX=g++ configure "$@" "${strict[@]}"
}

configure_clang() {
    CC=clang-22 CXX=clang++-22 configure "$@" "${strict[@]}"
}

# It measures coverage too, which saves a build and a run.
configure_asan() {
    configure_gcc build/asan -Db_sanitize=address,undefined -Doptimization=1 \
        -Db_coverage=true -Dc_args='-fprofile-update=atomic -fprofile-filter-files=^../../src/'
}

# With BIAS_LAP=2, nearly every lock is biased at some time.
configure_tsan() {
    configure_gcc build/tsan -Db_sanitize=thread -Doptimization=1 -Dc_args=-DBIAS_LAP=2
}

configure_aarch64() {
    local sysroot=$PWD/build/aarch64-sysroot
    if [[ ! $sysroot/paths.ini -nt tools/dev/packages.sh ]]; then
        tools/arm-sysroot "$sysroot" "${sysroot_packages[@]}"
        printf "[constants]\nsource = '%s'\nsysroot = '%s'\n" "$PWD" "$sysroot" >"$sysroot/paths.ini"
    fi
    configure build/aarch64 "${strict[@]}" --cross-file "$sysroot/paths.ini" --cross-file tools/aarch64.ini
}

build() {
    configure "$1"
    ninja -C "$1" >&2
}

# run_tests DIRECTORY [ARGUMENTS OF MESON TEST], building only the tests that it runs.
run_tests() {
    ninja -C "$1"
    rm -f "$1"/meson-logs/testlog*.json
    meson test -C "$@" --print-errorlogs || true # the totals decide
    python3 tools/totals.py "$1"/meson-logs/testlog*.json
}

test_with_coverage() {
    configure_asan
    find build/asan -name '*.gcda' -delete
    run_tests build/asan "${once[@]}"
    report_coverage
}

# gcov reads only the data of its own GCC version, so it comes from PATH as gcc does.
report_coverage() {
    build/gcovr/bin/gcovr --gcov-executable gcov --root . --filter src/ \
        --sort uncovered-percent --print-summary --fail-under-line 90 \
        --output build/asan/coverage.txt -j "$(nproc)" build/asan
    echo "Each file's coverage is in build/asan/coverage.txt"
}
