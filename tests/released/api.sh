#!/usr/bin/env bash
# Fails if anything that programs are written against has gone or changed since it was recorded.
# Usage: api.sh check|record BUILD_FOLDER
set -euo pipefail
export LC_ALL=C
here=$(dirname "$(readlink -f "$0")")
root=$here/../..
build=$(readlink -f "$2")
perch=$build/bin/perch
library=$build/lib/libperch.so

list_flags() {
    local command
    for command in $("$perch" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
        echo "command $command"
        "$perch" "$command" --help | grep -E '^ +-' | sed -E 's/^ +//; s/  .*//' |
            grep -oE -- '(^| )--?[a-z-]+' | sed "s/^ *\(.*\)/flag $command \1/"
    done
}

list_lua() {
    "$perch" policy --json | grep -oE '"[a-z0-9_]+"' | tr -d '"' | sed '/^policies$/d; s/^/policy /'
    "$perch" policy --definitions | awk '
        $1 == "---@class" { class = $2 }
        $1 == "---@field" { print "lua " class "." $2 }
        $1 == "function" { sub(/\(.*/, "", $2); print "lua " $2 }'
}

list_keys() {
    sed -n 's/^ *{"\([a-z_.]*\)", [A-Z].*/key \1/p' "$root/runtime/job/keys.c"
    sed -n 's/^ *\[[A-Z_]*\] = "\(train[a-z_.]*\)",/key \1/p' "$root/trainer/settings.c"
}

# A key that takes one of several words lists them when it refuses another. The job has no dataset,
# so nothing runs.
list_choices() {
    local key
    echo '{}' >"$scratch/job.yaml"
    for key in $(list_keys | cut -d ' ' -f 2); do
        { "$perch" train "$scratch/job.yaml" --set "$key=zzzzzzzz" 2>&1 || true; } |
            sed -n "s/.*unknown $key 'z*'; choose from: //p" | tr -d ' ' | tr , '\n' | sed "s/^/choice $key=/"
    done
}

list_beside_the_library() {
    grep -hoE '\bperch_(mpi_[a-z_]+|[a-z]+_to_dlpack)\(' "$root"/include/perch/{mpi,dlpack}.h | sed 's/^/function /; s/($//'
    python3 "$here/python_names.py" "$root/python"
}

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# Each export is described as the public headers declare it. The library's own debugging information
# would also show what handles point to, which may change.
describe() {
    echo '#include <perch/perch.h>' >"$scratch/exports.c"
    nm -D --defined-only "$library" | awk '$2 == "T" { sub(/@.*/, "", $3); print "__typeof__(" $3 ") *abi_" $3 ";" }' \
        >>"$scratch/exports.c"
    cc -g -shared -fPIC -I "$root/include" "$scratch/exports.c" -o "$scratch/exports.so"
    abidw --no-architecture --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed \
        --short-locs --type-id-style hash "$scratch/exports.so"
}
describe >"$scratch/now"

# abidiff lets a field be renamed, which would break a program's source. An opaque struct's tag
# closes itself.
list_fields() {
    awk -F "'" '/<class-decl/ && !/\/>$/ { struct = $2 } /<\/class-decl/ { struct = "" }
        struct && /<var-decl/ { print "field " struct "." $2 }' "$scratch/now"
}

list_names() {
    { list_flags && list_lua && list_keys && list_choices && list_fields && list_beside_the_library; } | sort -u
}

names=$(list_names)
gone=$(comm -23 "$here/names.txt" - <<<"$names")
if [[ -n $gone ]]; then
    printf 'These were released, and must keep working:\n%s\n' "$gone"
    exit 1
fi

python3 "$here/without_growth.py" "$here/libperch.abi" "$scratch/now" >"$scratch/trimmed"
abidiff --no-added-syms "$here/libperch.abi" "$scratch/trimmed"

# compile_and_run COMPILER SOURCE [LIBRARY...]
compile_and_run() {
    "$1" -std=c++17 -I "$root/include" "$2" -L "$build/lib" -Wl,-rpath,"$build/lib" "${@:3}" -lperch -o program
    ./program
}

# What no list can hold is held by programs that were written against a release.
run_programs() (
    cp -R "$1" "$scratch"
    cd "$scratch/$(basename "$1")"
    export PATH=$build/bin:$PATH PERCH_CACHE=$scratch/cache
    [[ ! -e programs/headers.cpp ]] || compile_and_run c++ programs/headers.cpp
    bash programs/commands.sh
    if [[ -e $build/lib/libperch_mpi.so ]]; then
        [[ ! -e programs/mpi.cpp ]] || compile_and_run mpicxx programs/mpi.cpp -lperch_mpi
        bash programs/commands.sh ranks
    else
        echo "This build has no MPI adapter, so that is not checked"
    fi
)
for programs in "$here"/[0-9]*/programs; do run_programs "$(dirname "$programs")"; done

if [[ $1 == record ]]; then
    echo "$names" >"$here/names.txt"
    cp "$scratch/now" "$here/libperch.abi"
fi
echo "$(wc -l <"$here/names.txt") names and $(grep -c '<elf-symbol ' "$here/libperch.abi") functions are as recorded"
