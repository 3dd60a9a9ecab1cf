# Long runs of the tests whose coverage grows with their duration.

# soak MINUTES gives a quarter each to ASan, TSan, the fuzzers and the models. Builds take extra.
soak() {
    local seconds=$(($1 * 15)) untimed=(--timeout-multiplier 0)

    configure_asan
    WEFT_SOAK_SECONDS=$seconds run_tests build/asan "${untimed[@]}" stress/soak
    configure_tsan
    WEFT_SOAK_SECONDS=$seconds run_tests build/tsan "${untimed[@]}" stress/soak

    configure_clang build/clang
    local fuzzers=(tests/fuzz/*.dict) jobs=2
    local seconds_per_fuzzer=$((seconds * jobs / ${#fuzzers[@]}))
    run_tests build/clang "${untimed[@]}" --suite fuzz --num-processes $jobs \
        --test-args="-seed=0 -runs=-1 -entropic_scale_per_exec_time=1 -max_total_time=$seconds_per_fuzzer"

    # The models count runs and not seconds, so an ordinary pass shows how many fit.
    configure_gcc build/gcc
    ninja -C build/gcc meson-test-prereq
    local start=$SECONDS
    run_tests build/gcc --suite model
    WEFT_SOAK=$((seconds / (SECONDS - start + 1) + 1)) run_tests build/gcc "${untimed[@]}" --suite model
}
