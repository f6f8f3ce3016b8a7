#!/usr/bin/env python3
"""Write a seeded synthetic benchmark graph as a folder of .npy files.

The graph is a degree-weighted random graph with one planted community per class.
Files: edge_index (int64 [2, E], sorted by source then target, symmetric, simple),
x (float32 [N, D]), y (int64 [N]) and train_idx, valid_idx, test_idx (int64).
"""

from __future__ import annotations

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

INSIDE_SHARE = 0.8  # share of edges whose two ends are in one community
TAIL_SHARE = 0.01  # share of nodes whose weights follow the power law
SIGNAL = 2.0  # length of a class centre, against noise of variance 1 per column
CHUNK = 1 << 22  # elements handled at a time when writing
ID_BITS = 32  # an edge is packed as (source << ID_BITS) | target
ID_MASK = (1 << ID_BITS) - 1


@dataclass(frozen=True)
class Preset:
    nodes: int
    edges: int  # directed, so twice the number of linked pairs
    features: int
    classes: int
    train: int
    valid: int
    body_shape: float  # Weibull shape of the weights below the tail; lower is more skewed
    top_weight: float  # the largest hub's degree before duplicates are dropped


PRESETS = {
    "products": Preset(2_449_029, 123_718_280, 100, 47, 196_615, 39_323, 0.765, 24_000),
    "arxiv": Preset(169_343, 2_315_598, 128, 40, 90_941, 29_799, 0.85, 13_000),
}


def node_weights(preset: Preset, rng: np.random.Generator) -> Ints:
    """Expected degrees in random order: a Weibull body joined to a Pareto tail."""
    rank = np.arange(1, preset.nodes + 1)
    weights = (-np.log((rank - 0.5) / preset.nodes)) ** (1 / preset.body_shape)
    mean_degree = preset.edges / preset.nodes
    weights *= mean_degree / weights.mean()
    tail = int(TAIL_SHARE * preset.nodes)
    exponent = np.log(preset.top_weight / weights[tail]) / np.log(tail)
    weights[:tail] = weights[tail] * (tail / rank[:tail]) ** exponent
    weights *= mean_degree / weights.mean()
    return rng.permutation(np.ceil(weights).astype(np.int64))


def draw_pairs(
    stubs: NDArray[np.int32], count: int, rng: np.random.Generator, apart: Ints | None = None
) -> Ints:
    """Draw `count` distinct packed pairs (low id first) with both ends taken from `stubs`.

    A node appears in `stubs` once per unit of weight. Given `apart` (a label per
    node), only pairs whose labels differ are kept.
    """
    pairs = np.empty(0, np.int64)
    while len(pairs) < count:
        draws = int((count - len(pairs)) * 1.05) + count // 50 + 16
        a, b = stubs[rng.integers(len(stubs), size=(2, draws))]
        keep = a != b if apart is None else apart[a] != apart[b]
        fresh = (np.minimum(a, b).astype(np.int64) << ID_BITS | np.maximum(a, b))[keep]
        pairs = np.concatenate([pairs, fresh])
        pairs.sort()
        pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
    return np.delete(pairs, rng.choice(len(pairs), len(pairs) - count, replace=False))


def draw_edges(preset: Preset, labels: Ints, rng: np.random.Generator) -> Ints:
    """Return all directed edges, packed and sorted."""
    weights = node_weights(preset, rng)
    ids = np.arange(preset.nodes, dtype=np.int32)
    pair_count = preset.edges // 2
    edges = np.empty(2 * pair_count, np.int64)
    forward, backward = edges[:pair_count], edges[pair_count:]
    filled = 0
    for label in range(preset.classes):
        members = labels == label
        stubs = np.repeat(ids[members], weights[members])
        count = int(INSIDE_SHARE * pair_count * len(stubs) / weights.sum())
        forward[filled : filled + count] = draw_pairs(stubs, count, rng)
        filled += count
    forward[filled:] = draw_pairs(np.repeat(ids, weights), pair_count - filled, rng, labels)
    for start in range(0, pair_count, CHUNK):
        part = forward[start : start + CHUNK]
        backward[start : start + CHUNK] = (part & ID_MASK) << ID_BITS | part >> ID_BITS
    edges.sort()
    return edges


def write_edges(path: Path, edges: Ints) -> None:
    """Unpack the edges into a [2, E] file without holding a second copy."""
    header = {"descr": "<i8", "fortran_order": False, "shape": (2, len(edges))}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for shift in (ID_BITS, 0):
            for start in range(0, len(edges), CHUNK):
                (edges[start : start + CHUNK] >> shift & ID_MASK).astype("<i8").tofile(file)


def describe(edges: Ints, labels: Ints) -> dict[str, float]:
    """Summarise the degree skew and the community structure."""
    degrees = np.diff(np.searchsorted(edges, np.arange(len(labels) + 1) << ID_BITS))
    heavy = degrees > degrees.mean()
    some = edges[:: max(1, len(edges) // CHUNK)]
    return {
        "nodes": len(labels),
        "edges": len(edges),
        "max_degree": int(degrees.max()),
        "isolated_nodes": int((degrees == 0).sum()),
        "above_mean_node_share": round(float(heavy.mean()), 3),
        "above_mean_edge_share": round(float(degrees[heavy].sum() / len(edges)), 3),
        "inside_share": round(float((labels[some >> ID_BITS] == labels[some & ID_MASK]).mean()), 3),
    }


def draw_features(preset: Preset, labels: Ints, rng: np.random.Generator) -> NDArray[np.float32]:
    """Class centre plus noise: one row says little, a neighbourhood's mean says much."""
    centres = rng.standard_normal((preset.classes, preset.features), np.float32)
    centres *= SIGNAL / np.linalg.norm(centres, axis=1, keepdims=True)
    features = rng.standard_normal((preset.nodes, preset.features), np.float32)
    step = CHUNK // preset.features
    for start in range(0, preset.nodes, step):
        features[start : start + step] += centres[labels[start : start + step]]
    return features


def write_graph(preset: Preset, folder: Path, seed: int) -> dict[str, float]:
    """Write every file of one graph and return its summary."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    # Labels and weights are both assigned at random, so an id says nothing about either.
    labels = rng.integers(preset.classes, size=preset.nodes)
    edges = draw_edges(preset, labels, rng)
    write_edges(folder / "edge_index.npy", edges)
    summary = describe(edges, labels)
    del edges
    np.save(folder / "x.npy", draw_features(preset, labels, rng))
    np.save(folder / "y.npy", labels)
    splits = np.split(rng.permutation(preset.nodes), [preset.train, preset.train + preset.valid])
    for name, ids in zip(("train", "valid", "test"), splits):
        np.save(folder / f"{name}_idx.npy", np.sort(ids))
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=PRESETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(json.dumps(write_graph(PRESETS[args.preset], args.folder, args.seed)))


if __name__ == "__main__":
    main()
