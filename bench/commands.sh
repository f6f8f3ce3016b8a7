# shellcheck shell=bash
# `./dev bench NAME`: makes what each benchmark needs, and runs it. ./dev reads this.

BENCH_DIR=${PERCH_BENCH_DIR:-build/bench}
PYG_PYTHON=$BENCH_DIR/envs/pyg/bin/python
PERCH=build/bin/perch

need_peers() {
    [[ ! -e $BENCH_DIR/envs/ready ]] || return 0
    command -v micromamba >/dev/null || die "the peers come from conda-forge: install micromamba"
    say "Installing DGL and PyG into $BENCH_DIR/envs"
    bash bench/peers/setup.sh "$BENCH_DIR/envs" >&2
    touch "$BENCH_DIR/envs/ready"
}

# Runs a script that needs NumPy: the peers' if they are installed, and else the system's.
with_numpy() {
    if [[ -e $BENCH_DIR/envs/ready ]]; then
        "$PYG_PYTHON" -B "$@"
    else
        need_packages python3-numpy
        /usr/bin/python3 -B "$@"
    fi
}

# The last file to be written shows that all were.
need_arrays() {
    [[ ! -e $BENCH_DIR/$1-npy/test_idx.npy ]] || return 0
    say "Writing the $1 graph"
    with_numpy bench/peers/make_graph.py "$1" "$BENCH_DIR/$1-npy" >&2
}

need_graph() {
    [[ ! -d $BENCH_DIR/$1 ]] || return 0
    need_arrays "$1"
    "$PERCH" import "$BENCH_DIR/$1-npy" -o "$BENCH_DIR/$1" >&2
}

# The graph with times, weights and types.
need_kinds() {
    local data=$BENCH_DIR/$1-kinds form
    if [[ ! -e $data/arrays/typed/schema.yaml ]]; then
        need_arrays "$1"
        say "Adding times, weights and types to the $1 graph"
        with_numpy bench/peers/make_kinds.py "$BENCH_DIR/$1-npy" "$data/arrays"
    fi
    for form in plain typed; do
        [[ -d $data/$form ]] || "$PERCH" import "$data/arrays/$form/schema.yaml" -o "$data/$form" >&2
    done
}

# prepare_peers [GRAPH...]
prepare_peers() {
    local graph
    build_in build perch_benchmarks
    need_peers
    for graph; do need_graph "$graph"; done
}

# beside_peers SCRIPT LOG [ARGUMENT...]
beside_peers() {
    "$PYG_PYTHON" -B "bench/$1.py" --build build --envs "$BENCH_DIR/envs" \
        --log "$BENCH_DIR/$2.jsonl" "${@:3}"
}

bench_peers() {
    prepare_peers products
    beside_peers compare runs --graph "$BENCH_DIR/products-npy" --dataset "$BENCH_DIR/products" "$@"
}

bench_kinds() {
    local graph=products others=()
    while (($#)); do
        case $1 in
        --graph)
            graph=${2:-}
            (($# == 1)) || shift
            ;;
        --graph=*) graph=${1#*=} ;;
        *) others+=("$1") ;;
        esac
        shift
    done
    [[ $graph == products || $graph == arxiv ]] || die "--graph needs products or arxiv"
    prepare_peers
    need_kinds "$graph"
    beside_peers kinds kinds --data "$BENCH_DIR/$graph-kinds" "${others[@]}"
}

bench_python() {
    prepare_peers products arxiv
    build_in build perch_python
    beside_peers from_python python --graph "$BENCH_DIR/products-npy" \
        --small-graph "$BENCH_DIR/arxiv-npy" "$@"
}

bench_cluster() {
    prepare_peers products arxiv
    beside_peers cluster cluster --work "$BENCH_DIR" "$@"
}

bench_full() {
    prepare_peers products arxiv
    beside_peers full_graph full --work "$BENCH_DIR" "$@"
}

bench_import() {
    prepare_peers
    "$BENCH_DIR/envs/dgl/bin/python" -B bench/import_text.py --perch "$PERCH" \
        --work "$BENCH_DIR/text" "$@"
}

bench_placement() {
    need_packages fio time
    build
    need_graph products
    with_numpy bench/placement.py --perch "$PERCH" --work "$BENCH_DIR" "$@"
}

bench_partition() {
    need_packages metis time
    build
    need_graph arxiv
    need_graph products
    with_numpy bench/partition.py "$BENCH_DIR/arxiv" "$BENCH_DIR/products" --perch "$PERCH" \
        --scratch "$BENCH_DIR" "$@"
}

bench_accuracy() {
    need_packages python3
    build
    /usr/bin/python3 -B bench/accuracy.py --perch "$PERCH" "$@"
}
