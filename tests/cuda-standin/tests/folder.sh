#!/usr/bin/env bash
# The stand-ins are all in one folder, and all follow PERCH_STANDIN_GPUS. Usage: folder.sh BUILD_FOLDER
set -euo pipefail
folder=$1/tests/cuda-standin

fail() {
    echo "$*"
    exit 1
}

[[ -e $folder/libcuda.so.1 && -e $folder/libnvidia-ml.so.1 ]] || fail "$folder lacks a stand-in"
for library in "$folder"/lib*.so*; do
    grep -qE 'PERCH_STANDIN_GPUS|libcuda\.so\.1' "$library" ||
        fail "$library takes its GPUs neither from machine.h nor from the driver"
done

unset CUDA_VISIBLE_DEVICES
for count in 1 3; do
    # perch learns of the GPUs from the driver, and of their links from NVML.
    machine=$(LD_LIBRARY_PATH=$folder PERCH_STANDIN_GPUS=$count "$1/bin/perch" topo --json)
    [[ $(grep -oE '"gpu[0-9]+"' <<<"$machine" | sort -u | wc -l) == "$count" ]] ||
        fail "there are not $count GPUs in: $machine"
done
