# shellcheck shell=bash
# `./dev gpu-check`: the tests, compute-sanitizer and the benchmarks, on a real GPU. ./dev reads this.

# Prints a line of gpu-check's table for a step that passes, or else one that says it failed.
check_step() {
    local name=$1
    shift
    say "$name"
    if "$@" >&2; then echo "| $name | passed | | |"; else echo "| $name | FAILED | | |"; fi
}

sanitize_kernels() {
    local tool=$1 test
    for test in promise gather fold; do
        # perch and its tests check each result themselves, and expect some calls to be refused.
        compute-sanitizer --tool "$tool" --report-api-errors no --error-exitcode 1 \
            "build-gpu/tests/test_gpu_$test" || return 1
    done
}

train_pyg_on_a_gpu() {
    python_from_pypi build-gpu/python-env &&
        PYTHONPATH=$PWD/build-gpu/python build-gpu/python-env/bin/python tests/python/on_gpu.py cuda:0
}

# Arguments go to the benchmark.
gpu_check() {
    PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
    command -v nvcc >/dev/null || die "gpu-check needs nvcc, from CUDA 12 or 13"
    command -v compute-sanitizer >/dev/null || die "gpu-check needs the toolkit's compute-sanitizer"
    need_packages python3-numpy
    build_in build-gpu all -DPERCH_REAL_GPU=ON
    build-gpu/bench/bin/gpu_copy_rate 4096 >/dev/null || die "gpu-check needs a GPU that CUDA can use"
    PERCH=build-gpu/bin/perch need_graph products
    local checks speeds tool
    checks=$(
        check_step tests ctest --test-dir build-gpu -L gpu -E cora --output-on-failure --no-tests=error
        if [[ -d ../shared/data ]]; then check_step "tests on Cora" build-gpu/tests/test_gpu_cora; fi
        check_step "PyG on GPU batches" train_pyg_on_a_gpu
        for tool in memcheck racecheck synccheck; do
            check_step "compute-sanitizer $tool" sanitize_kernels "$tool"
        done
    )
    say Benchmarks
    speeds=$(/usr/bin/python3 -B bench/gpu.py --build build-gpu \
        --dataset "$BENCH_DIR/products" "$@") || speeds+=$'\n| benchmarks | FAILED | | |'
    printf '%s\n%s\n' "$speeds" "$checks"
    [[ $speeds$checks != *FAILED* && $speeds != *MISSED* ]]
}
