# Formatters and linters.

sources() {
    find include src tests examples bench tools -name "$1"
}

c_sources() {
    sources '*.[ch]'
    sources '*.hpp'
    sources '*.cpp'
}

format() {
    c_sources | xargs clang-format-22 -i
    sources '*.py' | xargs black --quiet --line-length 100
}

# It needs the clang build to be configured.
lint() {
    c_sources | xargs clang-format-22 --dry-run --Werror
    sources '*.py' | xargs black --quiet --check --diff --line-length 100
    mypy --strict --cache-dir build/mypy bench/*.py tools/*.py
    tools/check_layout.py src
    shellcheck --external-sources --check-sourced dev .ci/run tools/arm-sysroot

    mkdir -p build/lint
    python3 tools/first_commands.py <build/clang/compile_commands.json >build/lint/compile_commands.json
    { find tests -path 'tests/model/*.cpp' && sources '*.c'; } |
        xargs -n 1 -P "$(nproc)" clang-tidy-22 --quiet -p build/lint \
            --extra-arg=-fno-caret-diagnostics --extra-arg=-DWEFT_ASSERTIONS=1
    sources '*.cpp' | grep -v '^tests/model/' | xargs -P "$(nproc)" -I{} \
        clang-tidy-22 --quiet {} -- -std=c++23 -Ibench -Iinclude -Ibuild/clang/include
}
