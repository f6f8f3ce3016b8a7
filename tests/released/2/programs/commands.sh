#!/usr/bin/env bash
# Gives values to the flags and schema keys that came with this version.
# Run it in a copy of the folder above. Usage: commands.sh [ranks]
set -euo pipefail

# says TEXT ARGUMENT...
says() {
    perch "${@:2}" --quiet >report
    grep -q "$1" report || { echo "perch ${*:2} no longer says '$1'" >&2 && exit 1; }
}

[[ ${1:-} != ranks ]] || exit 0
printf 'userId,movieId,day\n1,1,20240101\n2,1,20240102\n2,2,20240103\n' >ratings.csv
printf 'spam\nunknown\nham\n' >labels.txt
cat >schema.yaml <<'END'
nodes:
  user: {labels: labels.txt, header: false, first_id: 1, no_label: unknown}
  movie:
edges:
  - {from: user, relation: rates, to: movie, file: ratings.csv, time: day, time_unit: yyyymmdd}
END
says '4 nodes, 3 edges' import ratings.csv --node-types user,movie --directed --split none -o two
says '2 named classes' import ratings.csv --node-types node --labels labels.txt --node-header no \
    --first-id 1 --no-label unknown --split none -o one
says '2 named classes' import schema.yaml --split none -o typed
sed -i '1i # edited' one/perch.yaml
says one verify --accept one
