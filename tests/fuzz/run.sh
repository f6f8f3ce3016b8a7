#!/usr/bin/env bash
# Fuzzes each target from its seeds and the inputs that once failed, and prints a line for each.
# Usage: run.sh BUILD_FOLDER SECONDS [TARGET...]. With 0 seconds it is a short, seeded pass.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=$(readlink -f "$1")
seconds=$2
shift 2
(($#)) || set -- damage checkpoints arrays tables folders dgl manifests machines jobs wire # slowest first

scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$scratch"' EXIT
python3 -B "$here/seeds.py" "$scratch/seeds"

fuzz() {
    local target=$1 corpus=$build/corpus/$1 log=$build/$1.log length=(-max_total_time="$seconds")
    ((seconds)) || corpus=$scratch/corpus/$target length=(-seed=1 -runs=400)
    mkdir -p "$corpus"
    local inputs=("$corpus" "$scratch/seeds/$target")
    [[ ! -d $here/found/$target ]] || inputs+=("$here/found/$target")
    if setarch -R "$build/tests/fuzz/fuzz" "--$target" "${length[@]}" -timeout=25 -len_control=0 \
        -handle_xfsz=0 -artifact_prefix="$build/$target-" "${inputs[@]}" >"$log" 2>&1 </dev/null; then
        echo "$target: $(grep -o 'cov: [0-9]*' "$log" | tail -n 1); $(grep '^Done' "$log")"
    else
        grep -v '^#[0-9]' "$log" | tail -n 60
        return 1
    fi
}

export -f fuzz
export here build seconds scratch TMPDIR=$scratch OPENBLAS_NUM_THREADS=1 CUDA_VISIBLE_DEVICES=
export HWLOC_PLUGINS_PATH=/nonexistent HWLOC_COMPONENTS=-linux:pci
export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "$@" | xargs -P "${FUZZ_JOBS:-$(nproc)}" -n 1 bash -c 'fuzz "$1"' fuzz
