#!/usr/bin/env python3
"""Measure one peer on a whole graph and print one line of JSON."""

from __future__ import annotations

import argparse
import json
import resource
from pathlib import Path

from run_peer import enter_environment, positive

PEERS = ("dgl", "pyg", "torch")  # the last two share an environment


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.set_defaults(mode=None)  # of making batches, which enter_environment asks about
    tasks = parser.add_subparsers(dest="task", required=True)
    aggregate = tasks.add_parser("aggregate", help="the mean of every node's in-neighbours")
    epoch = tasks.add_parser("epoch", help="forward, backward and Adam")
    for task in aggregate, epoch:
        task.add_argument("graph", type=Path, help="a folder written by make_graph.py")
        task.add_argument("--threads", type=positive, default=2)
        task.add_argument(
            "--repeats", type=positive, default=3, help="timed, after one that is not"
        )
        task.add_argument("--stock", action="store_true", help="DGL and the allocator, untuned")
    aggregate.add_argument("--width", type=positive, required=True)
    epoch.add_argument("--model", choices=("sage", "gat"), required=True)
    epoch.add_argument("--layers", type=positive, required=True)
    epoch.add_argument("--hidden", type=positive, required=True, help="the width of all heads")
    epoch.add_argument("--heads", type=positive, default=1)
    epoch.add_argument("--batch-norm", action="store_true")
    args = parser.parse_args()
    if not (args.graph / "edge_index.npy").is_file():
        parser.error(f"{args.graph} holds no edge_index.npy")
    if args.stock and args.peer != "dgl":
        parser.error("--stock goes only with dgl")
    if args.task == "epoch" and args.model == "sage" and args.heads > 1:
        parser.error("--heads goes only with gat")
    if args.task == "epoch" and args.hidden % args.heads:
        parser.error("--heads must divide --hidden")
    return args


def main() -> None:
    args = parse_arguments()
    enter_environment(args)

    # Imported late: each environment holds only some of the peers.
    import torch

    import full_tasks
    from peer_base import GraphFiles

    if args.stock:
        from full_dgl import StockDgl as peer_type
    elif args.peer == "dgl":
        from full_dgl import Dgl as peer_type
    elif args.peer == "pyg":
        from full_pyg import Pyg as peer_type
    else:
        from full_pyg import Torch as peer_type

    torch.manual_seed(0)
    peer = peer_type(GraphFiles(args.graph))
    peer.use_threads(args.threads)
    line = vars(args) | {"graph": args.graph.resolve().name, "version": peer.version}
    line |= getattr(full_tasks, args.task)(peer, args)
    line["peak_rss_bytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps(line))


if __name__ == "__main__":
    main()
