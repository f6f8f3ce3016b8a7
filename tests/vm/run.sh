#!/usr/bin/env bash
# Runs a program in an emulated machine with NUMA nodes or RDMA, which few real test machines have.
# The guest has no disk and only loopback: it boots into an archive of the few files that it needs.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

usage() {
    cat >&2 <<'END'
usage: run.sh [OPTION]... PROGRAM [ARGUMENT...]
       run.sh --prepare     only fetch the kernel

  --nodes N          NUMA nodes, each with two CPUs (default 2)
  --memory MIB       of each node (default 512)
  --rdma             add the Soft-RoCE device rxe0, libibverbs and UCX
  --timeout SECONDS  for booting and running (default 300)
  --with PATH        a file or folder that is needed; the guest has a copy at the same path
  --first PROGRAM    another to run beforehand, since a boot is slow

Exits as the last program to fail did, or with 124 on timeout, 125 if the guest broke down, or 77 if
no guest can run here. On x86-64 with CI=true, that last is a failure too. PERCH_VM_KERNEL may name
a kernel's metapackage, such as linux-image-6.12-amd64.
END
    exit 2
}

HERE=$(dirname "$(readlink -f "$0")")
KERNEL=${XDG_CACHE_HOME:-$HOME/.cache}/perch/vm/${PERCH_VM_KERNEL:-newest}
CPUS_PER_NODE=2
PROCESSOR=max,-avx,-avx2,-erms,-la57,-smap # less what is slow to emulate
KERNEL_OPTIONS=(
    console=ttyS0 quiet
    panic=-1                          # restart at once, which ends QEMU
    no_timer_check                    # on a busy host, the emulated timer fails it
    numa_balancing=disable            # it would move pages while a test looks at them
    norandmaps                        # or QEMU translates the libraries anew for each process
    mitigations=off cryptomgr.notests # both are slow to emulate
)

stop() {
    printf 'run.sh: %s\n' "$2" >&2
    exit "$1"
}

cannot_run() {
    [[ ${CI:-} != true ]] || stop 125 "$1"
    stop 77 "skipped: $1"
}

prepare_host() {
    [[ $(uname -m) == x86_64 ]] || stop 77 "skipped: this processor is not x86-64"
    local tool
    for tool in qemu-system-x86_64 cpio ip insmod rdma; do
        command -v "$tool" >/dev/null || cannot_run "$tool is missing; ./dev test installs it"
    done
    [[ -s $KERNEL/vmlinuz ]] || bash "$HERE/fetch_kernel.sh" "$KERNEL" "${PERCH_VM_KERNEL:-}" >&2 ||
        cannot_run "no kernel could be fetched; an x86-64 one may be put at $KERNEL/vmlinuz"
}

path_of_library() {
    ldconfig --print-cache | awk -v name="$1" '$1 == name && /x86-64/ && !seen++ { print $NF }'
}

# What is loaded with dlopen, and so is unknown to ldd.
need_rdma() {
    local verbs ucx path
    verbs=$(path_of_library libibverbs.so.1) ucx=$(path_of_library libucp.so.0)
    [[ -n $verbs && -n $ucx ]] || cannot_run "libibverbs or UCX is missing; ./dev test installs them"
    for path in "$verbs" "${verbs%/*}"/libibverbs/librxe-*.so /etc/libibverbs.d/rxe.driver \
        "$ucx" "${ucx%/*}"/ucx/*.so.0 "$KERNEL"/modules/*-rdma_rxe.ko; do
        [[ -e $path ]] || cannot_run "$path is missing"
        [[ $path == *.ko ]] || needed+=("$path")
    done
    needed+=("$(type -P insmod)" "$(type -P rdma)")
}

libraries_of() {
    [[ -f $1 && (-x $1 || $1 == *.so*) ]] || return 0
    # ldd fails on scripts and static programs, which need none.
    ldd "$1" 2>/dev/null | sed -En 's/^\s*(.* => )?(\/.*) \(0x.*/\2/p' || true
}

# Copies paths into the guest, with the libraries that they load.
carry() {
    local path
    for path; do
        printf '%s\n' "$path" && libraries_of "$path"
    done | sort -u | while read -r path; do
        path=$(realpath --no-symlinks "$path")
        mkdir -p "$work/root${path%/*}"
        cp --recursive --dereference --no-target-directory "$path" "$work/root$path"
    done
}

write_command() {
    local program
    printf 'cd %q || exit\nstatus=0\n' "$PWD"
    for program in "${earlier[@]@Q}" "${*@Q}"; do
        echo "$program || status=\$?"
    done
    echo "exit \$status"
}

pack_guest() {
    local folder
    # A library may be found under /lib, and look for its modules under /usr/lib.
    for folder in bin sbin lib lib64; do
        mkdir -p "$work/root/usr/$folder"
        ln -s "usr/$folder" "$work/root/$folder"
    done
    carry /bin/{bash,cat,mount,stty} "$(type -P ip)" /etc/ld.so.cache \
        "${needed[@]}" "${earlier[@]}" "$1"
    mkdir -p "$work"/root/{cgroups,dev,proc,sys,tmp,"$PWD"}
    install "$HERE/init.sh" "$work/root/init"
    if $has_rdma; then cp --recursive "$HERE/rdma.sh" "$KERNEL/modules" "$work/root"; fi
    write_command "$@" >"$work/root/command"
    chmod -R a+rX "$work/root" # a test may give up being root
    (cd "$work/root" && find . | cpio --create --quiet --format=newc --owner=0:0) >"$work/archive"
}

# The serial ports are in the order that init.sh expects.
boot() {
    local node first layout=() threads=multi
    # A guest's CPUs spin while they wait for one another, so each must be running or none, even
    # beside other tests.
    ((2 * nodes * CPUS_PER_NODE <= $(nproc))) || threads=single
    for ((node = 0; node < nodes; node++)); do
        first=$((node * CPUS_PER_NODE))
        layout+=(-object "memory-backend-ram,id=ram$node,size=${mib}M"
            -numa "node,memdev=ram$node,cpus=$first-$((first + CPUS_PER_NODE - 1))")
    done
    # Without --foreground, an interrupt from the terminal would leave QEMU running.
    timeout --foreground --kill-after=5 "$seconds" qemu-system-x86_64 \
        -nodefaults -no-user-config -nic none -display none -no-reboot \
        -accel "tcg,thread=$threads" -cpu "$PROCESSOR" \
        -smp "$((nodes * CPUS_PER_NODE)),sockets=$nodes,cores=$CPUS_PER_NODE" \
        -m "$((nodes * mib))M" "${layout[@]}" \
        -kernel "$KERNEL/vmlinuz" -initrd "$work/archive" -append "${KERNEL_OPTIONS[*]}" \
        -serial "file:$work/console" -serial stdio -serial "file:$work/status" </dev/null
}

if [[ $* == --prepare ]]; then
    [[ $(uname -m) != x86_64 ]] || prepare_host
    exit
fi

nodes=2 mib=512 seconds=300 has_rdma=false needed=() earlier=()
while [[ ${1:-} == -* ]]; do
    if [[ $1 == --rdma ]]; then
        has_rdma=true
        shift
        continue
    fi
    (($# >= 2)) || usage
    case $1 in
    --nodes) nodes=$2 ;;
    --memory) mib=$2 ;;
    --first)
        program=$(type -P "$2") || stop 2 "$2 is not a program"
        earlier+=("$(realpath --no-symlinks "$program")")
        ;;
    --timeout) seconds=$2 ;;
    --with) needed+=("$2") ;;
    *) usage ;;
    esac
    shift 2
done
[[ $# -gt 0 && "$nodes $mib $seconds " =~ ^([1-9][0-9]*\ ){3}$ ]] || usage
program=$(type -P "$1") || stop 2 "$1 is not a program"

prepare_host
if $has_rdma; then need_rdma; fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
pack_guest "$(realpath --no-symlinks "$program")" "${@:2}"
ending=0
boot || ending=$?

[[ ! -s $work/status ]] || exit "$(<"$work/status")"
[[ ! -s $work/console ]] || tail -n 40 "$work/console" >&2
((ending != 124)) || stop 124 "timed out after $seconds s"
stop 125 "the guest stopped before the program ended"
