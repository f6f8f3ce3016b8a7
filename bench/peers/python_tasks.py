#!/usr/bin/env python3
"""Time perch's Python package on a Data, and print one line of JSON."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import pyg_lib
import torch
import torch_geometric
from torch_geometric.data import Data

import perch.pyg
from peer_base import GraphFiles
from peer_tasks import WARM_UP_BATCHES, Figures, measure

REQUEST_FANOUT = [10, 5]
REQUESTS, REQUESTS_IN_A_ROW = 20_000, 1000


def read_data(files: GraphFiles) -> Data:
    return Data(x=files.x, y=files.y, edge_index=files.read_edges(torch.int64))


def uniform_data(nodes: int = 16_000_000, degree: int = 10) -> Data:
    """Large and without locality. The features are written, so that each row has a page."""
    torch.manual_seed(0)
    edges = torch.from_numpy(np.empty((2, nodes * degree), np.int64))
    edges[0].random_(nodes)
    edges[1].view(nodes, degree).copy_(torch.arange(nodes)[:, None])
    x = torch.from_numpy(np.ones((nodes, 100), np.float32))
    return Data(x=x, y=torch.arange(nodes), edge_index=edges)


def load(args: argparse.Namespace) -> Figures:
    """Whole epochs, so that starting and ending them counts."""
    files = GraphFiles(Path(args.graph))
    options = {"batch_size": 1024, "shuffle": True, "drop_last": True, "num_workers": args.threads}
    loader = perch.pyg.NeighborLoader(read_data(files), [15, 10, 5], files.train_idx, **options)
    batches, edges = chain.from_iterable(repeat(loader)), []
    figures = measure(
        lambda: edges.append(next(batches).num_edges), WARM_UP_BATCHES, 2 * len(loader)
    )
    return figures | {"mean_edges": float(np.mean(edges))}


def servers(data: Data, is_sorted: bool) -> dict[str, Callable[[int], object]]:
    ours = perch.pyg.NeighborLoader(data, REQUEST_FANOUT, is_sorted=is_sorted)
    theirs = torch_geometric.loader.NeighborLoader(data, REQUEST_FANOUT, is_sorted=is_sorted)
    offsets, sources = theirs.node_sampler.colptr, theirs.node_sampler.row
    runtime, x, y = ours.runtime, data.x, data.y

    def operator(root: int) -> object:
        sampled = pyg_lib.sampler.neighbor_sample(
            offsets, sources, torch.tensor([root]), REQUEST_FANOUT, csc=True
        )
        return sampled, x.index_select(0, sampled[2]), y.index_select(0, sampled[2])

    return {
        "perch_loader": lambda root: ours([root]),
        "pyg_loader": lambda root: theirs([root]),
        "perch_pieces": lambda root: runtime.sample([root]).torch(),
        "pyg_operator": operator,
    }


def seconds_of(serve: Callable[[int], object], root: int) -> float:
    start = time.perf_counter()
    serve(root)
    return time.perf_counter() - start


def latency(args: argparse.Namespace) -> Figures:
    """The ways take turns, each with roots of its own, so that none warms the cache for another."""
    is_uniform = args.graph == "uniform"
    data = uniform_data() if is_uniform else read_data(GraphFiles(Path(args.graph)))
    ways, random, rounds = servers(data, is_uniform), np.random.default_rng(0), []
    torch.set_num_threads(1)  # which is PyG's best, for a request so small
    for _ in range(args.rounds):
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(REQUESTS // REQUESTS_IN_A_ROW):
            for name, serve in ways.items():
                roots = random.integers(data.num_nodes, size=REQUESTS_IN_A_ROW).tolist()
                times[name] += [seconds_of(serve, root) for root in roots]
        points = {name: np.percentile(each, [50, 99]) for name, each in times.items()}
        rounds.append({name: {"p50": p50, "p99": p99} for name, (p50, p99) in points.items()})
    return {"nodes": data.num_nodes, "rounds": rounds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["load", "latency"])
    parser.add_argument("graph", help="a folder written by make_graph.py, or 'uniform'")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print(json.dumps({"load": load, "latency": latency}[args.task](args)))


if __name__ == "__main__":
    main()
