#!/usr/bin/env python3
"""Measure one peer on one task and print one line of JSON."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import resource
import sys
import time
from pathlib import Path

PEERS = ("dgl", "graphbolt", "pyg")
# Task -> how many batches are timed by default.
TASKS = {"sample": 100, "gather": 30, "load": 60, "train": 12}
MODES = ("loader", "workers", "pool")
KINDS = ("typed", "temporal", "weighted", "link", "link-excluded")

# Without these, every large tensor is mapped afresh in small pages and the peers spend
# much of their time in page faults.
HUGE_PAGES = ["hugetlb=1"]
KEEP_FREED_MEMORY = ["mmap_max=0", "arena_max=1", f"trim_threshold={1 << 40}"]


def positive(text: str) -> int:
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return value


def fanout_list(text: str) -> list[int]:
    return [positive(part) for part in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("peer", choices=PEERS)
    add("task", choices=TASKS)
    add("graph", type=Path, help="a folder written by make_graph.py")
    add("--threads", type=positive, default=2)
    add("--fanout", type=fanout_list, default=[15, 10, 5], help="the hop from the seeds first")
    add("--batch-size", type=positive, default=1024)
    add("--batches", type=positive, help="how many batches to time")
    add("--mode", choices=MODES, help="how batches are made (default: the fastest found)")
    add("--stock", action="store_true", help="leave the peer and the allocator untuned")
    add("--kind", choices=KINDS, help="of sampling; the folder is then one of make_kinds.py's")
    args = parser.parse_args()
    needed = "schema.yaml" if args.kind else "edge_index.npy"
    if not (args.graph / needed).is_file():
        parser.error(f"{args.graph} holds no {needed}")
    if args.kind and (args.task != "sample" or args.stock or args.mode not in (None, "pool")):
        parser.error("--kind goes only with the task sample, tuned, in the mode pool")
    args.batches = args.batches or TASKS[args.task]
    # In training, only PyG needs the pool: its own loader samples on a single thread.
    own_loader = args.stock or (args.task == "train" and args.peer != "pyg")
    args.mode = args.mode or ("loader" if own_loader else "pool")
    return args


def enter_environment(args: argparse.Namespace) -> None:
    """Restart this script if need be: these variables are read as the process starts."""
    wanted = dict(os.environ, DGLBACKEND="pytorch", OMP_NUM_THREADS=str(args.threads))
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        wanted.pop(name, None)
    if not args.stock:
        settings = HUGE_PAGES + KEEP_FREED_MEMORY
        wanted.setdefault("GLIBC_TUNABLES", ":".join(f"glibc.malloc.{s}" for s in settings))
    if args.mode != "workers":  # worker processes would inherit the main thread's single CPU
        wanted.setdefault("OMP_PROC_BIND", "true")
    if wanted != os.environ:
        os.execve(sys.executable, [sys.executable, "-B", *sys.argv], wanted)


def main() -> None:
    args = parse_arguments()
    enter_environment(args)
    args.cpus = sorted(os.sched_getaffinity(0))  # before OpenMP pins this thread

    # Imported late: each environment holds only one of the peers.
    start = time.perf_counter()
    import torch

    import peer_tasks
    from kinds_base import KindFiles, LinkFiles
    from peer_base import GraphFiles

    files_type = GraphFiles
    if args.kind:
        peer_type = importlib.import_module(f"kinds_{args.peer}").KINDS.get(args.kind)
        if peer_type is None:
            sys.exit(f"{args.peer} has no {args.kind} sampling")
        files_type = LinkFiles if args.kind.startswith("link") else KindFiles
    elif args.peer == "pyg":
        from peer_pyg import Pyg as peer_type
    elif args.peer == "dgl":
        from peer_dgl import Dgl as peer_type
    else:
        from peer_dgl import GraphBolt as peer_type
    import_seconds = time.perf_counter() - start

    torch.manual_seed(0)
    peer = peer_type(files_type(args.graph), args.fanout, args.stock)
    peer.use_threads(args.threads)
    line = {
        "peer": args.peer,
        "version": peer.version,
        "task": args.task,
        "kind": args.kind or "uniform",
        "graph": args.graph.resolve().name,
        "stock": args.stock,
        "threads": args.threads,
        "batches": args.batches,
    }
    line |= {"mode": args.mode, "fanout": args.fanout, "batch_size": args.batch_size}
    line |= getattr(peer_tasks, args.task)(peer, args)
    line["import_seconds"] = import_seconds
    line["peak_rss_gib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        json.dumps({k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in line.items()})
    )


if __name__ == "__main__":
    main()
