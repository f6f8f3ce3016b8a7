#!/usr/bin/env bash
# Holds every source file of the product to the order of folders in docs/architecture.md, and finds
# cycles between headers, between modules (a .c file with its .h) and between folders.
# Usage: includes.sh SOURCE_FOLDER
set -euo pipefail
export LC_ALL=C
cd "$1"

# The headings of the page's tables, by the folder that each divides.
declare -A TABLES=([.]=Folder [runtime]='In the runtime' [dataset]='In a dataset'
    [trainer]='In the trainer')

# Clients of the library may use only these, whatever else comes before them.
declare -A CLIENTS=([trainer]='include base device' [python]='include base device'
    [cli]='include base device trainer' [examples]='include')

declare -A is_source=() position=()
edges=() # "FILE INCLUDED_FILE"
failed=false

complain() {
    printf '%s\n' "$*"
    failed=true
}

# Tests and benchmarks may include anything. What is hidden, built or installed is not ours.
find_sources() {
    find . -mindepth 1 -type d \( -path ./tests -o -path ./bench -o -path './build*' -o -name '.*' \
        -o -exec test -e '{}/CMakeCache.txt' -o -e '{}/pyvenv.cfg' \; \) -prune \
        -o -regextype posix-extended -regex '.*\.(c|h|cu|cuh|cc|cpp|hpp|inc)' -printf '%P\n' | sort
}

# read_table FOLDER gives a position to each subfolder or file in its table's first column.
read_table() {
    local name names
    names=$(sed -n "/^| ${TABLES[$1]} |/,/^\$/p" docs/architecture.md | cut -d '|' -f 2 |
        grep -oE '[a-z_/]+(/|\.c)') || complain "docs/architecture.md has no table headed '${TABLES[$1]}'"
    for name in $names; do
        name=$1/${name#"$1/"}
        name=${name#./}
        [[ -e $name ]] || complain "docs/architecture.md names $name, which does not exist"
        [[ $name != include/* ]] || name=include/
        position[${name%/}]=${#position[@]}
    done
}

check_is_declared() {
    local top=${1%%/*} rest=${1#*/}
    if [[ -z ${position[$top]:-} ]] ||
        [[ -n ${TABLES[$top]:-} && -z ${position[$top/${rest%%/*}]:-} ]]; then
        complain "$1 is in no folder that docs/architecture.md declares"
    fi
}

# Looks for each included file where the compiler would. Those of the system make no edge.
read_edges() {
    local file mark name path
    while read -r file mark name; do
        for path in "${file%/*}/$name" "$name" "include/$name"; do
            [[ -n ${is_source[$path]:-} && ($mark == '"' || $path != "${file%/*}/$name") ]] || continue
            edges+=("$file $path")
            continue 2
        done
        if [[ $mark == '"' || $name == perch/* || -e $name ]]; then
            complain "$file includes $name, which is not the plain path of a file of the product"
        fi
    done < <(grep -HE '^\s*#\s*include\s*["<]' "${sources[@]}" |
        sed -E 's/:\s*#\s*include\s*(["<])([^">]*).*/ \1 \2/')
}

# Prints, for each edge, the two files or folders in which its ends' paths first differ.
where_paths_divide() {
    awk '{
        split($1, from, "/"); split($2, to, "/"); common = ""
        for (i = 1; i in from && from[i] == to[i]; i++) common = common from[i] "/"
        print common from[i], common to[i], $1, $2
    }'
}

check_order() {
    local from to file included
    while read -r from to file included; do
        if [[ -n ${CLIENTS[$from]:-} && " ${CLIENTS[$from]} " != *" $to "* ]]; then
            complain "$file includes $included, but $from may use only: ${CLIENTS[$from]}"
        elif [[ -n ${position[$from]:-} ]] && ((${position[$to]:-0} > ${position[$from]})); then
            complain "$file includes $included, but $to comes after $from"
        fi
    done < <(print_edges | where_paths_divide)
}

print_edges() { printf '%s\n' "${edges[@]}"; }

as_modules() { awk '{ sub(/\.[a-z]+$/, "", $1); sub(/\.[a-z]+$/, "", $2); print }'; }

# check_no_cycle WHAT LINES, each of which is "USER USED FILE INCLUDED_FILE". tsort lists a cycle's
# members, and the includes among those are what to show.
check_no_cycle() {
    local cycles
    cycles=$(cut -d ' ' -f 1,2 <<<"$2" | tsort 2>&1 >/dev/null) && return
    complain "$(awk -v what="$1" '
        function show(   a, b) {
            for (a in members) for (b in members)
                if (a != b && (a, b) in cause) print "    " cause[a, b]
            split("", members)
        }
        !/^tsort:/ { cause[$1, $2] = $3 " includes " $4; next }
        / loop:$/ { show(); print "A cycle of " what ":"; next }
        { members[$2] }
        END { show() }' <<<"$2"$'\n'"$cycles")"
}

mapfile -t sources < <(find_sources)
for folder in "${!TABLES[@]}"; do read_table "$folder"; done
: "${position[examples]:=${#position[@]}}"
for file in "${sources[@]}"; do
    is_source[$file]=1
    check_is_declared "$file"
done
read_edges
check_order
check_no_cycle headers "$(print_edges | awk '{ print $0, $0 }')"
check_no_cycle modules "$(print_edges | awk '{ print $0, $0 }' | as_modules)"
# Within each folder, a subfolder counts as one, and so does each module that lies beside it.
check_no_cycle folders "$(print_edges | where_paths_divide | as_modules)"

if $failed; then exit 1; fi
echo "${#sources[@]} files have ${#edges[@]} includes, all downward and none in a cycle"
