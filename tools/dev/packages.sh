# What each command needs, and installing it on Debian and Ubuntu.

build_packages=(gcc libc6-dev meson ninja-build pkg-config libck-dev)
test_packages=("${build_packages[@]}" check clang-22 cmake g++ gdb git valgrind relacy-dev redis-tools
    openssl libssl-dev libcurl4-openssl-dev libuv1-dev)
fuzz_packages=(libclang-rt-22-dev)
format_packages=(clang-format-22 black)
lint_packages=(clang-tidy-22 mypy shellcheck libtbb-dev)
cross_packages=(lld-22 llvm-22 libc6-dev-arm64-cross libgcc-12-dev-arm64-cross qemu-user)
sysroot_packages=(libck-dev libck0 check libsubunit-dev libsubunit0 libssl-dev libssl3 libuv1-dev libuv1)

install() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs your system's equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Debian 12's gcovr 5.2 cannot parse the output of GCC 16's gcov.
install_gcovr() {
    [[ -x build/gcovr/bin/gcovr ]] ||
        micromamba create --yes --quiet --prefix "$PWD/build/gcovr" \
            --override-channels --channel conda-forge 'gcovr>=8.3,<9' >&2
}
