#!/usr/bin/env python3
"""Add seeded times, weights, links and types to a graph that make_graph.py wrote.

Writes two folders of .npy files, each with a schema.yaml for `perch import`. In `plain` every edge
has a time and a weight. In `typed` the first half of the nodes are users and the rest items. Edges
are sorted by target, and in `plain` then by time, so that no peer has to sort them.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graph_types import EDGE_TYPES, NODE_TYPES, ROOT_TYPE

Ids = NDArray[np.integer]

TIME_BITS = 30  # about 34 years of seconds
CHUNK_NODES = 1 << 14


def offsets_of(sorted_targets: Ids, nodes: int) -> Ids:
    return np.searchsorted(sorted_targets, np.arange(nodes + 1, dtype=sorted_targets.dtype))


def save(folder: Path, **arrays: NDArray[Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def save_schema(folder: Path, nodes: dict[str, Any], edges: list[dict[str, Any]]) -> None:
    (folder / "schema.yaml").write_text(json.dumps({"nodes": nodes, "edges": edges}, indent=2))


def draw_times(edges: Ids, offsets: Ids, rng: np.random.Generator) -> Ids:
    """Return a uniform time per edge, having put each list of `edges` in the order of time."""
    times = rng.integers(1 << TIME_BITS, size=edges.shape[1])
    bounds = [*offsets[:-1:CHUNK_NODES], offsets[-1]]
    for part in map(slice, bounds, bounds[1:]):
        order = np.argsort(edges[1, part].astype(np.int64) << TIME_BITS | times[part])
        edges[0, part], times[part] = edges[0, part][order], times[part][order]
    return times


def reverses_of(links: Ids, edges: Ids, offsets: Ids) -> Ids:
    """The id of each link's reverse, which DGL needs in order to exclude it."""
    return np.array(
        [
            offsets[source] + np.argmax(edges[0, offsets[source] : offsets[source + 1]] == target)
            for source, target in edges[:, links].T
        ]
    )


def write_plain(folder: Path, edges: Ids, nodes: int, roots: Ids, seed: int) -> None:
    rng = np.random.default_rng(seed)
    offsets, count = offsets_of(edges[1], nodes), edges.shape[1]
    edges = edges.copy()
    save(folder, time=draw_times(edges, offsets, rng))
    save(folder, weight=np.exp(rng.standard_normal(count, np.float32)))
    save(folder, edge=edges, edge_offsets=offsets, train_idx=roots)
    save(folder, root_time=rng.integers(1 << TIME_BITS, size=nodes))
    links = np.sort(rng.choice(count, len(roots), replace=False))
    save(folder, link_ids=links, link_ends=edges[:, links])
    save(folder, link_reverse_ids=reverses_of(links, edges, offsets))
    node = {
        "count": nodes,
        "tables": {"root_time": "root_time.npy"},
        "splits": {"train": "train_idx.npy"},
    }
    edge = {
        "from": "node",
        "relation": "edge",
        "to": "node",
        "file": "edge.npy",
        "time": {"file": "time.npy"},
        "weight": {"file": "weight.npy"},
        "splits": {"train": "link_ids.npy"},
    }
    save_schema(folder, {"node": node}, [edge])


def write_typed(folder: Path, edges: Ids, nodes: int, roots: Ids) -> None:
    starts = np.array([0, nodes // 2, nodes])
    first = dict(zip(NODE_TYPES, starts.tolist()))
    counts = dict(zip(NODE_TYPES, np.diff(starts).tolist()))
    source_types, target_types = (edges >= starts[1]).view(np.uint8)
    types = 2 * target_types + source_types
    for number, (source, name, target) in enumerate(EDGE_TYPES):
        own = edges.compress(types == number, axis=1)
        own -= np.array([[first[source]], [first[target]]], own.dtype)
        save(folder, **{name: own, f"{name}_offsets": offsets_of(own[1], counts[target])})
    # GraphBolt keeps all types in one set of lists.
    save(folder, merged=edges[:1], merged_offsets=offsets_of(edges[1], nodes), merged_types=types)
    save(folder, type_starts=starts, train_idx=roots[roots < counts[ROOT_TYPE]])
    node_types: dict[str, Any] = {name: {"count": count} for name, count in counts.items()}
    node_types[ROOT_TYPE]["splits"] = {"train": "train_idx.npy"}
    edge_types = [
        {"from": source, "relation": name, "to": target, "file": f"{name}.npy"}
        for source, name, target in EDGE_TYPES
    ]
    save_schema(folder, node_types, edge_types)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a folder written by make_graph.py")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    # The graph is symmetric and sorted by source, so with its rows swapped it is sorted by target.
    edges = np.load(args.graph / "edge_index.npy", mmap_mode="r")[::-1].astype(np.int32, order="C")
    nodes = len(np.load(args.graph / "y.npy", mmap_mode="r"))
    roots = np.load(args.graph / "train_idx.npy")
    write_plain(args.folder / "plain", edges, nodes, roots, args.seed)
    write_typed(args.folder / "typed", edges, nodes, roots)


if __name__ == "__main__":
    main()
