#!/usr/bin/env python3
"""Measure PyG's DistNeighborLoader on local ranks over loopback TCP, and print one line of JSON.

Each rank has one thread, and loads features and labels for its own part's training nodes.
`seconds` is what a batch takes the slowest rank while all are loading.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import shutil
import socket
import sys
import warnings
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from multiprocessing.synchronize import Barrier
from pathlib import Path
from statistics import mean
from typing import Any

from run_peer import HUGE_PAGES, KEEP_FREED_MEMORY, fanout_list, positive

warnings.filterwarnings("ignore", message=".*torch_geometric.distributed.*deprecated")

LOOPBACK = "127.0.0.1"
WARM_UP_BATCHES = 4
# Mode -> the loader's options.
MODES = {
    "sync": {"async_sampling": False},
    "async": {"async_sampling": True},
    "worker": {"async_sampling": False, "num_workers": 1},
    "async-worker": {"async_sampling": True, "num_workers": 1, "concurrency": 2},
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("graph", type=Path, help="a folder written by make_graph.py")
    add("parts", type=Path, help="the folder of PyG's parts, which is written if it is absent")
    add("--ranks", type=positive, default=2)
    add("--fanout", type=fanout_list, default=[15, 10, 5], help="the hop from the seeds first")
    add("--batch-size", type=positive, default=1024)
    add("--batches", type=positive, default=30, help="how many each rank times")
    add("--mode", choices=MODES, default="sync", help="default: the fastest found")
    add("--stock", action="store_true", help="leave the allocator untuned and the ranks unpinned")
    args = parser.parse_args()
    if not (args.graph / "edge_index.npy").is_file():
        parser.error(f"{args.graph} holds no edge_index.npy")
    if args.ranks < 2:
        parser.error("PyG needs at least 2 ranks")
    if args.parts.exists() and count_parts(args.parts) != args.ranks:
        parser.error(f"{args.parts} does not hold {args.ranks} parts of PyG's")
    return args


def count_parts(folder: Path) -> int:
    meta = folder / "META.json"
    return json.loads(meta.read_text())["num_parts"] if meta.is_file() else 0


def write_parts(args: argparse.Namespace) -> None:
    import torch
    from torch_geometric.data import Data
    from torch_geometric.distributed import Partitioner

    from peer_base import GraphFiles

    files = GraphFiles(args.graph)
    partial = args.parts.with_name(f".{args.parts.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    data = Data(x=files.x, edge_index=files.read_edges(torch.int64))
    Partitioner(data, args.ranks, str(partial)).generate_partition()
    partial.rename(args.parts)


def open_batches(args: argparse.Namespace, rank: int, port: int) -> Iterator[Any]:
    """Full batches of this rank's training nodes. The first is checked against the graph."""
    import torch
    from torch_geometric import distributed

    from peer_base import GraphFiles

    torch.manual_seed(rank)
    files = GraphFiles(args.graph)
    graph = distributed.LocalGraphStore.from_partition(str(args.parts), rank)
    features = distributed.LocalFeatureStore.from_partition(str(args.parts), rank)
    features.labels = files.y
    train = files.train_idx[graph.node_pb[files.train_idx] == rank]
    usable = len(train) // args.batch_size * args.batch_size
    if usable == 0:
        sys.exit(f"--batch-size is larger than the training set of part {rank}")
    # Some to spare, so that batches made ahead of time are still being made when timing ends.
    epochs = range((args.batches + 2 * WARM_UP_BATCHES) * args.batch_size // usable + 1)
    loader = distributed.DistNeighborLoader(
        (features, graph),
        args.fanout,
        LOOPBACK,
        port,
        distributed.DistContext(rank, rank, args.ranks, args.ranks, "ranks"),
        input_nodes=torch.cat([train[torch.randperm(len(train))[:usable]] for _ in epochs]),
        batch_size=args.batch_size,
        **MODES[args.mode],
    )
    batches = iter(loader)
    first = next(batches)
    if not (first.x.equal(files.x[first.n_id]) and first.y.equal(files.y[first.n_id])):
        sys.exit(f"{args.parts} gives other rows than {args.graph} has; remove it")
    return batches


def run_rank(args: argparse.Namespace, rank: int, port: int, all_here: Barrier, out: Connection):
    if not args.stock:
        cpus = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cpus[rank % len(cpus) :: args.ranks])
    from peer_tasks import measure

    batches = open_batches(args, rank, port)
    sizes = []

    def step() -> None:
        batch = next(batches)
        sizes.append((len(batch.n_id), batch.num_edges))

    for _ in range(WARM_UP_BATCHES):
        next(batches)
    all_here.wait()
    figures = measure(step, 0, args.batches)
    nodes, edges = (mean(column) for column in zip(*sizes))
    out.send(figures | {"nodes": nodes, "edges": edges})
    all_here.wait()  # serving the others meanwhile
    # The loader is in mid-epoch, and a worker may have requests in flight to one that has left.
    for worker in multiprocessing.active_children():
        worker.kill()
    os._exit(0)


def rank_environment(stock: bool) -> dict[str, str]:
    wanted = {
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
        "TP_SOCKET_IFNAME": "lo",
        # The ranks meet at this process's store. One that they made would listen on every address.
        "TORCHELASTIC_USE_AGENT_STORE": "True",
    }
    if not stock:
        settings = HUGE_PAGES + KEEP_FREED_MEMORY
        wanted["GLIBC_TUNABLES"] = ":".join(f"glibc.malloc.{s}" for s in settings)
    return wanted


def run_ranks(args: argparse.Namespace) -> list[dict[str, float]]:
    from torch.distributed import TCPStore

    listener = socket.create_server((LOOPBACK, 0))
    port = listener.getsockname()[1]
    store = TCPStore(
        LOOPBACK, port, is_master=True, master_listen_fd=listener.detach(), use_libuv=False
    )
    os.environ.update(rank_environment(args.stock))
    context = multiprocessing.get_context("spawn")
    all_here = context.Barrier(args.ranks)
    pipes = [context.Pipe(duplex=False) for _ in range(args.ranks)]
    ranks = [
        context.Process(target=run_rank, args=(args, rank, store.port, all_here, pipes[rank][1]))
        for rank in range(args.ranks)
    ]
    for process in ranks:
        process.start()
    wait([process.sentinel for process in ranks])
    finished = all(results.poll() for results, _ in pipes)
    for process in ranks:
        if not finished:
            process.kill()
        process.join()
    if not finished:
        sys.exit("a rank failed")
    return [results.recv() for results, _ in pipes]


def main() -> None:
    args = parse_arguments()
    import torch_geometric

    if not args.parts.exists():
        write_parts(args)
    ranks = run_ranks(args)
    line = {
        "peer": "pyg",
        "version": torch_geometric.__version__,
        "graph": args.graph.resolve().name,
        "stock": args.stock,
        "mode": args.mode,
        "ranks": args.ranks,
        "batches": args.batches,
        "fanout": args.fanout,
        "batch_size": args.batch_size,
        "seconds": round(max(rank["seconds"] for rank in ranks), 5),
        "seconds_by_rank": [round(rank["seconds"], 5) for rank in ranks],
        "cpu_seconds": round(mean(rank["cpu_seconds"] for rank in ranks), 5),
        "mean_nodes": round(mean(rank["nodes"] for rank in ranks)),
        "mean_edges": round(mean(rank["edges"] for rank in ranks)),
    }
    print(json.dumps(line))


if __name__ == "__main__":
    main()
