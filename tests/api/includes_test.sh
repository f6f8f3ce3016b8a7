#!/usr/bin/env bash
# The check of includes must pass a small sound tree, and name each fault that is planted in it.
set -euo pipefail
check=$(dirname "$(readlink -f "$0")")/includes.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# add FILE [INCLUDED...]
add() {
    mkdir -p "$scratch/tree/$(dirname "$1")"
    touch "$scratch/tree/$1"
    (($# == 1)) || printf '#include %s\n' "${@:2}" >>"$scratch/tree/$1"
}

# table HEADING FOLDER...
table() {
    printf '| %s | Job |\n|---|---|\n' "$1"
    printf '| %s/ | |\n' "${@:2}"
    echo
}

make_sound_tree() {
    rm -rf "$scratch/tree"
    add include/perch/job.h '<stdint.h>'
    add base/a.h '<perch/job.h>'
    add base/b.h '"base/a.h"'
    add base/sub/c.cuh '"base/a.h"'
    add dataset/format/d.h '"base/b.h"'
    add runtime/job/e.h '"dataset/format/d.h"'
    add runtime/api/f.h '"runtime/job/e.h"'
    add trainer/model/g.h '"base/b.h"' '<perch/job.h>'
    add docs/architecture.md
    {
        table Folder include/perch base dataset runtime trainer
        table 'In the runtime' job api
        table 'In a dataset' format
        table 'In the trainer' model
    } >"$scratch/tree/docs/architecture.md"
}

# refuses COMPLAINT FILE [INCLUDED...]
refuses() {
    make_sound_tree
    add "${@:2}"
    if bash "$check" "$scratch/tree" >"$scratch/out" || ! grep -qF "$1" "$scratch/out"; then
        echo "With ${*:2}, the check should say '$1', and says: $(<"$scratch/out")"
        exit 1
    fi
}

make_sound_tree
bash "$check" "$scratch/tree"
refuses 'in no folder' loose.c
refuses 'in no folder' other/x.c
refuses 'in no folder' runtime/loose.c
refuses 'in no folder' trainer/other/x.h
refuses 'dataset comes after base' base/x.cuh '"dataset/format/d.h"'
refuses 'dataset comes after base' base/x.c '<dataset/format/d.h>'
refuses 'base comes after include' include/perch/x.h '"base/a.h"'
refuses 'runtime/api comes after runtime/job' runtime/job/x.c '"runtime/api/f.h"'
refuses 'trainer may use only' trainer/model/x.c '"runtime/job/e.h"'
refuses 'not the plain path' base/x.c '"../runtime/job/e.h"'
refuses 'not the plain path' base/x.c '<perch/gone.h>'
refuses 'cycle of headers' base/a.h '"b.h"'
refuses 'cycle of modules' base/a.c '"base/b.h"'
refuses 'cycle of folders' base/a.c '"base/sub/c.cuh"'
