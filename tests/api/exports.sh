#!/usr/bin/env bash
# The library exports exactly the functions that its headers declare, and calls nothing that would
# print, exit or take a signal. Usage: exports.sh LIBRARY INCLUDE_FOLDER [ITS_OBJECT...]
set -euo pipefail

exported=$(nm --dynamic --defined-only --format=just-symbols "$1" | sort)
which=(! -name mpi.h)
[[ ${1##*/} != libperch_mpi* ]] || which=(-name mpi.h)
declared=$(find "$2/perch" -name '*.h' "${which[@]}" -exec cat {} + | tr '\n' ' ' |
    grep -oE 'PERCH_API [a-z_0-9 *]+\(' | grep -oE 'perch_[a-z_]+\($' | tr -d '(' | sort)
diff <(echo "$declared") <(echo "$exported")

calls() { nm --undefined-only --format=just-symbols "${@:2}" | grep -E "^($1)(@|$)"; }
# The child process in which METIS runs is the one place that may reset signals and exit.
outside_the_child=()
for object in "${@:3}"; do
    [[ $object == */subprocess.c.o ]] || outside_the_child+=("$object")
done
(($# > 2)) || outside_the_child=(--dynamic "$1")
if calls '_*(printf|printf_chk)|puts|perror|stdout|stderr|exit|abort|sigaction' --dynamic "$1" ||
    calls '_exit|signal' "${outside_the_child[@]}"; then
    echo "the library must not use the above"
    exit 1
fi
echo "$(wc -l <<<"$exported") functions are exported, as declared"
