#!/usr/bin/env bash
# Uses perch as its users would, from a scratch folder outside the checkout.
#
#   check.sh prefix BUILD   install that build, move the prefix, and build against it
#   check.sh deb BUILD      pack that build, and look into the packages
#   check.sh subdirectory   configure a parent project
#   check.sh all            build a clone and delete it; then do all of those, really install the
#                           packages and remove them, and build a parent from the git URL
set -euo pipefail
checkout=$(readlink -f "$(dirname "$0")/../..")
mode=${1:-}
build=${2:+$(readlink -f "$2")}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export XDG_CACHE_HOME=$scratch/cache CUDA_VISIBLE_DEVICES='' UCX_TLS=tcp UCX_NET_DEVICES=lo
unset LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH CMAKE_BUILD_TYPE

say() { printf '== %s\n' "$*"; }
fail() {
    echo "$*" >&2
    exit 1
}
quietly() { "$@" >log 2>&1 || fail "$(cat log)"$'\n'"failed: $*"; }

# expect PATTERN COMMAND...
expect() {
    quietly "${@:2}"
    grep -qE -- "$1" log || fail "$(cat log)"$'\n'"no '$1' from: ${*:2}"
}

on_ranks() {
    timeout 200 mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 \
        --mca mpi_yield_when_idle 1 --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo -n "$@"
}

LEARNT='test accuracy.* (0\.[7-9]|[7-9][0-9][.0-9]*%|1\.0|100)'

# Leaves the datasets `graph` and `parts`.
run_main_job() {
    local perch=$1
    rm -rf graph parts
    quietly "$perch" generate -o graph --nodes 3000 --features 16 --classes 4
    quietly "$perch" partition graph --parts 2 -o parts
    expect partition_cache "$perch" plan graph --compare
    expect "$LEARNT" "$perch" train graph --set 'train={epochs: 3, hidden: 32}' \
        --set 'loader={batch_size: 64, fanout: [5, 5]}'
}

run_on_ranks() {
    quietly "$1" sample graph --batches 2 --json
    expect "$(grep -oE '"digests": \["[0-9a-f]+' log | tail -c 17)" \
        on_ranks 2 "$1" sample parts --batches 2 --json
}

# loads PROGRAM PATTERN: what it finds as libperch, if anything.
loads() {
    local found
    found=$(ldd "$1" | awk '$1 ~ /^libperch/ { print $3 }' | xargs -r readlink -f | head -n 1)
    [[ $found =~ ^$2$ ]] || fail "$1 loads '$found', not $2"
}

# shellcheck disable=SC2046 # pkg-config's answers are several words
use_pkg_config() {
    local prefix=$1 folder
    folder=$(pkg-config --variable=libdir perch)
    say "pkg-config, shared and static"
    quietly cc "$examples/trainer.c" -o trainer $(pkg-config --cflags --libs perch) -lm \
        -Wl,-rpath,"$folder"
    loads trainer "$prefix/.*"
    expect "$LEARNT" ./trainer graph 4
    quietly cc "$examples/trainer.c" -o trainer -l:libperch.a -Wl,--as-needed \
        $(pkg-config --static --cflags --libs perch)
    loads trainer ''
    expect "$LEARNT" ./trainer graph 4
    [[ -e $folder/libperch_mpi.a ]] || return 0
    quietly mpicc "$examples/mpi_trainer.c" -o mpi_trainer -l:libperch_mpi.a -l:libperch.a \
        -Wl,--as-needed $(pkg-config --static --cflags --libs perch-mpi)
    loads mpi_trainer ''
    expect 'rate 0.5 on 2 ranks' on_ranks 3 ./mpi_trainer parts 4
}

configure_parent() {
    rm -rf parent
    cp -r "$checkout/tests/install/parent" .
    cp "$checkout/examples/server.cpp" parent
    quietly cmake -S parent -B parent/build -G Ninja "$@"
}

run_parent() {
    quietly cmake --build parent/build
    loads parent/build/server_on_perch "$1/.*"
    loads parent/build/server_on_perch_static ''
    expect '^7( [-0-9.e]+){16}$' parent/build/server_on_perch graph 4 <<<7
    expect "^$(cat log)\$" parent/build/server_on_perch_static graph 4 <<<7
}

use_cmake() {
    local prefix=$1 targets=(trainer)
    shift
    say "CMake, shared and static"
    configure_parent -DHOW=package "$@"
    run_parent "$prefix"
    [[ ! -e $prefix/include/perch/mpi.h ]] || targets+=(mpi_trainer)
    rm -rf examples
    quietly cmake -S "$examples" -B examples -G Ninja "$@"
    quietly cmake --build examples --target "${targets[@]}"
    expect "$LEARNT" examples/trainer graph 4
}

install_and_move() {
    quietly cmake --install "$build" --prefix "$scratch/first"
    mv first prefix
    if grep -rIlF -e "$scratch/first" -e "$build" -e "$checkout/" prefix; then
        fail "those files name the prefix, the build or the checkout"
    fi
    for component in library command; do
        quietly cmake --install "$build" --prefix "$scratch/least" --component "$component"
    done
}

use_prefix() {
    say "The command, from a prefix that was moved"
    examples=$scratch/prefix/share/doc/perch/examples
    loads prefix/bin/perch "$scratch/prefix/.*"
    run_main_job prefix/bin/perch
    [[ ! -e prefix/include/perch/mpi.h ]] || run_on_ranks prefix/bin/perch
    quietly test -s prefix/share/man/man1/perch.1 -a -s prefix/share/zsh/site-functions/_perch \
        -a -s prefix/share/bash-completion/completions/perch
    [[ $(find least -type f | wc -l) == 2 ]] || fail "the library and the command are not two files"
    expect digest least/bin/perch sample graph --batches 1
    PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name perch.pc)") \
        use_pkg_config "$scratch/prefix"
    use_cmake "$scratch/prefix" -DCMAKE_PREFIX_PATH="$scratch/prefix"
}

pack() { quietly cpack --config "$build/CPackConfig.cmake" -B packages; }

# Each library that a package's files link must be in a package that it depends on.
check_depends() {
    local depends library owners
    depends=$(dpkg-deb --field "$1" Depends)
    while read -r library; do
        [[ $library != libperch* ]] || continue
        # OpenBLAS has several builds, which one package stands for.
        owners=$(dpkg-query --search "*/$library" | cut -d : -f 1 | sed 's/-pthread$//')
        tr -s ', ' '\n' <<<"$depends" | grep -xF "$owners" >/dev/null ||
            fail "$1 needs $library, but depends only on $depends"
    done < <(find "$2" -type f \( -name '*.so.*' -o -path '*/bin/*' \) -exec readelf -d {} + |
        sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u)
}

inspect_packages() {
    say "What the packages hold and ask for"
    local main=(packages/perch_*.deb) adapter=(packages/perch-mpi_*.deb) file
    dpkg-deb --extract "${main[0]}" main
    for file in bin/perch 'lib*/libperch.so.0' 'lib*/libperch.so' 'lib*/libperch.a' 'lib*/pkgconfig/perch.pc' \
        'lib*/cmake/perch/perch-config.cmake' include/perch/perch.hpp share/man/man1/perch.1.gz \
        share/bash-completion/completions/perch share/zsh/vendor-completions/_perch; do
        expect . find main -path "main/usr/$file"
    done
    check_depends "${main[0]}" main
    ! dpkg-deb --field "${main[0]}" Depends | grep -E 'mpi|ucx|verbs|cuda|nvidia' ||
        fail "perch depends on what it can do without"
    expect 'libucx0, libibverbs1' dpkg-deb --field "${main[0]}" Recommends
    expect 'perch-mpi, libcuda1' dpkg-deb --field "${main[0]}" Suggests
    [[ -e ${adapter[0]} ]] || return 0
    dpkg-deb --extract "${adapter[0]}" adapter
    expect . find adapter -name libperch_mpi.so.0
    check_depends "${adapter[0]}" adapter
    expect '^perch \(= ' dpkg-deb --field "${adapter[0]}" Depends
    expect 'openmpi-bin|mpich' dpkg-deb --field "${adapter[0]}" Recommends
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends "$@"
}

use_packages() {
    say "The packages, installed"
    trap 'dpkg-query -W perch &>/dev/null && apt_get purge perch perch-mpi; rm -rf "$scratch"' EXIT
    apt_get install "$scratch"/packages/*.deb
    loads /usr/bin/perch '/usr/.*'
    run_main_job /usr/bin/perch
    run_on_ranks /usr/bin/perch
    examples=$scratch/main/usr/share/doc/perch/examples # a container's dpkg may leave them out
    use_pkg_config /usr
    use_cmake /usr
    apt_get purge perch perch-mpi
    [[ ! -e /usr/bin/perch && ! -e /usr/include/perch ]] || fail "removing the packages left files"
}

check_parent_is_left_alone() {
    quietly cmake --install parent/build --prefix "$scratch/parent/prefix"
    [[ ! -e parent/prefix ]] || fail "perch installs itself with its parent"
    ! find parent/build -maxdepth 1 | grep -E 'CPack|compile_commands|CTest|/bin$|/lib$' ||
        fail "perch has left those in its parent's build folder"
}

check_all() {
    ! dpkg-query -W -f '${Status}' perch 2>/dev/null | grep -q 'ok installed' ||
        fail "the package perch is installed already, and this check would remove it"
    local commit
    commit=$(git -C "$checkout" rev-parse HEAD)
    say "Building a clone of $commit"
    quietly git clone "file://$checkout" clone
    build=$scratch/clone/build
    quietly cmake -S clone -B "$build" -G Ninja -DPERCH_TESTS=OFF -DCMAKE_BUILD_TYPE=Release
    quietly cmake --build "$build"
    install_and_move
    pack
    rm -rf clone
    use_prefix
    inspect_packages
    use_packages
    say "FetchContent, from the git URL"
    configure_parent -DHOW=git -DFROM="file://$checkout" -DCOMMIT="$commit"
    run_parent "$scratch/parent/build"
    check_parent_is_left_alone
}

case $mode in
prefix)
    install_and_move
    use_prefix
    ;;
deb)
    command -v dpkg-shlibdeps >/dev/null || bash "$checkout/tests/support/skip_without.sh" dpkg-shlibdeps
    pack
    inspect_packages
    ;;
subdirectory)
    configure_parent -DHOW=subdirectory -DFROM="$checkout"
    check_parent_is_left_alone
    ;;
all) check_all ;;
*) fail "usage: check.sh prefix BUILD | deb BUILD | subdirectory | all" ;;
esac
say passed
