#!/usr/bin/env bash
# The reference has one entry for each exported function, and names none that does not exist.
# Usage: reference.sh SOURCE_FOLDER
set -euo pipefail
cd "$1"

# exports.sh checks that the libraries export exactly what the headers declare.
declared=$(cat include/perch/*.h | tr '\n' ' ' | grep -oE '(PERCH_API|static inline) [A-Za-z_0-9 *]+\(' |
    grep -oE 'perch_[a-z_0-9]+\($' | tr -d '(' | grep -vxE "perch_(dlpack_deleter|take_bus_error)" | sort)
listed=$(cut -s -d '|' -f 2 docs/api.md | grep -oE 'perch_[a-z_0-9]+\(' | tr -d '(' | sort)
diff <(echo "$declared") <(echo "$listed") || {
    echo "docs/api.md lacks those marked <, and should not have those marked >"
    exit 1
}

diff <(grep -oE '^    PERCH_[A-Z]+ = [0-9]+, +/' include/perch/status.h | grep -oE 'PERCH_E[A-Z]+') \
    <(grep -oE '^\| .PERCH_E[A-Z]+' docs/api.md | grep -oE 'PERCH_E[A-Z]+')
echo "docs/api.md has all $(wc -l <<<"$declared") functions"
