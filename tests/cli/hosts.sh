#!/usr/bin/env bash
# Runs a command under mpirun with one rank on each of several made-up hosts. It needs root, and
# leaves nothing behind. Usage: hosts.sh HOSTS COMMAND...
#
# Host N sees the folder view-N in place of the folder `data`. The launcher has a network of its own,
# so that with CUT=N, host N can lose the ranks' network once a file named `cut-now` appears.
set -euo pipefail

if [[ $1 == --agent ]]; then # what mpirun calls in place of ssh
    host=$((${2##*.} - 1))
    shift 2
    exec ip netns exec "host$host" unshare --uts sh -c \
        "hostname host$host && mount --bind '$WORK/view-$host' '$WORK/data' && $*"
fi
[[ $1 == --inside ]] || exec unshare --net --mount "$BASH" "$0" --inside "$@"

hosts=$2
shift 2
launcher_net=198.51.100 ranks_net=203.0.113
mount -t tmpfs tmpfs /run
ip link set lo up
ip netns attach launcher $$
ip link add launcher up type bridge
ip link add ranks up type bridge
ip addr add $launcher_net.254/24 dev launcher

# plug_in HOST BRIDGE DEVICE NETWORK
plug_in() {
    ip link add "$2$1" up master "$2" type veth peer name "$3" netns "host$1"
    ip -n "host$1" addr add "$4.$(($1 + 1))/24" dev "$3"
    ip -n "host$1" link set "$3" up
    # Open MPI passes over a device whose link the kernel has yet to report.
    until ip -n "host$1" link show "$3" | grep -q 'state UP'; do sleep 0.02; done
}

addresses=
for ((host = 0; host < hosts; host++)); do
    ip netns add "host$host"
    ip -n "host$host" link set lo up
    plug_in $host launcher eth0 $launcher_net
    plug_in $host ranks eth1 $ranks_net
    addresses+=${addresses:+,}$launcher_net.$((host + 1))
done

cut_when_told() {
    while [[ ! -e cut-now ]]; do
        kill -0 $$ 2>/dev/null || return 0
        sleep 0.02
    done
    ip link set "ranks$CUT" nomaster # its packets vanish, and it sees no change
}
[[ -z ${CUT:-} ]] || cut_when_told &

mkdir -p data
WORK=$PWD UCX_NET_DEVICES=eth1 exec timeout 120 mpirun --allow-run-as-root \
    --bind-to none -H "$addresses" -n "$hosts" --mca plm_rsh_agent "$BASH $0 --agent" \
    --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc --mca pml ob1 --mca mpi_yield_when_idle 1 \
    --mca oob_tcp_if_include $launcher_net.0/24 --mca btl_tcp_if_include $ranks_net.0/24 "$@"
