#!/usr/bin/env python3
"""Compare `perch partition` with gpmetis: cut, balance, time and peak memory.

gpmetis is given the graph that perch gives METIS (types merged, symmetric, simple), once with
perch's three constraints and once with its plain default, which balances nodes alone, as does
`--balance nodes`. Every cut is counted here, from the owners, as a share of the dataset's edges.
Needs NumPy, and Debian's `metis` and `time`.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from common import mebibytes, print_heading, print_row, run_json

Ints = NDArray[np.int64]

PERCH_FLAGS = {
    "stream": ("--method=stream",),
    "metis": ("--method=metis",),
    "metis-nodes": ("--method=metis", "--balance=nodes"),
}
PEERS = {"metis": "gpmetis", "metis-nodes": "gpmetis-nodes"}
METHODS = ("stream", "gpmetis", "metis", "gpmetis-nodes", "metis-nodes")  # a peer runs first

METIS_RATIO = 1.1
STREAM_CUT = 0.23
STREAM_UNEVEN = 0.1


@dataclass(frozen=True)
class Result:
    cut: float
    uneven: dict[str, float]  # by load: the furthest part's distance from even, as a share of even
    seconds: float
    peak_bytes: int


class Graph:
    """A dataset with its types merged into one range of ids."""

    def __init__(self, folder: Path, perch: Path) -> None:
        self.folder = folder
        info = run_json(perch, "info", folder, "--json")
        self.bytes = info["bytes"]
        self.nodes = info["nodes"]
        self.types = [entry["type"] for entry in info["node_types"]]
        counts = [entry["count"] for entry in info["node_types"]]
        firsts = dict(zip(self.types, np.cumsum([0, *counts])))
        sources, destinations = [], []
        for edges in info["edge_types"]:
            lists = folder / edges["type"] / "lists"
            degrees = np.diff(np.load(lists / "offsets.npy"))
            sources.append(np.load(lists / "sources.npy").astype(np.int64) + firsts[edges["from"]])
            destinations.append(np.repeat(np.arange(len(degrees)) + firsts[edges["to"]], degrees))
        self.sources = np.concatenate(sources)
        self.destinations = np.concatenate(destinations)

        train = np.zeros(self.nodes, np.int64)
        for name in self.types:
            if (split := folder / name / "splits" / "train.npy").exists():
                train[np.load(split) + firsts[name]] = 1
        self.loads = {
            "nodes": np.ones(self.nodes, np.int64),
            "edges": np.bincount(self.destinations, minlength=self.nodes),
            **({"train": train} if train.any() else {}),
        }

    def judge(self, owners: Ints, parts: int) -> tuple[float, dict[str, float]]:
        cut = np.mean(owners[self.sources] != owners[self.destinations])
        uneven = {}
        for name, load in self.loads.items():
            shares = np.bincount(owners, load, parts) * parts / load.sum()
            uneven[name] = np.abs(shares - 1).max()
        return cut, uneven

    def write_for_gpmetis(self, path: Path, with_loads: bool) -> None:
        apart = self.sources != self.destinations
        one, other = self.sources[apart], self.destinations[apart]
        pairs = np.concatenate([one * self.nodes + other, other * self.nodes + one])
        pairs.sort()  # np.unique may hash, which is far slower at this size
        pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
        starts = np.searchsorted(pairs // self.nodes, np.arange(self.nodes + 1))
        neighbours = pairs % self.nodes + 1
        loads = np.stack(list(self.loads.values()), axis=1)[:, : None if with_loads else 0]
        with path.open("w") as file:
            form = f" 010 {len(self.loads)}" if with_loads else ""
            print(f"{self.nodes} {len(pairs) // 2}{form}", file=file)
            for node in range(self.nodes):
                listed = neighbours[starts[node] : starts[node + 1]]
                print(" ".join(map(str, loads[node].tolist() + listed.tolist())), file=file)


def measure(command: list, scratch: Path) -> tuple[float, int]:
    """Time, and the peak of the largest process. A child of Python would inherit Python's peak."""
    began = time.monotonic()
    peak = scratch / "peak"
    timed = ["/usr/bin/time", "-f", "%M", "-o", peak, *map(str, command)]
    subprocess.run(timed, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began, int(peak.read_text()) * 1024


def run_perch(graph: Graph, perch: Path, method: str, parts: int, scratch: Path) -> Result:
    output = scratch / "parts"
    flags = ["--parts", parts, *PERCH_FLAGS[method], "--output", output, "--quiet"]
    cost = measure([perch, "partition", graph.folder, *flags], scratch)
    owners = [np.load(output / "common" / name / "parts" / "owners.npy") for name in graph.types]
    shutil.rmtree(output)
    return Result(*graph.judge(np.concatenate(owners), parts), *cost)


def run_gpmetis(graph: Graph, method: str, parts: int, scratch: Path) -> Result:
    path = scratch / method
    if not path.exists():
        graph.write_for_gpmetis(path, with_loads=method == "gpmetis")
    cost = measure(["gpmetis", path, parts], scratch)
    return Result(*graph.judge(np.loadtxt(f"{path}.part.{parts}", np.int64), parts), *cost)


def verdict(graph: Graph, parts: int, method: str, results: dict[str, Result]) -> str:
    """The target that applies to a row, if any, and whether it was missed."""
    ours = results[method]
    if (peer := PEERS.get(method)) in results:
        ratio = ours.cut / results[peer].cut
        goal, met = f"{ratio:.2f} of {peer}'s cut; at most {METIS_RATIO}", ratio <= METIS_RATIO
    elif (graph.folder.name, parts, method) == ("products", 4, "stream"):
        goal = f"cut under {STREAM_CUT}, within {STREAM_UNEVEN:.0%}, memory under the dataset's"
        met = ours.cut < STREAM_CUT and max(ours.uneven.values()) <= STREAM_UNEVEN
        met = met and ours.peak_bytes < graph.bytes
    else:
        return ""
    return goal if met else f"{goal}: MISSED"


def print_rows(graph: Graph, parts: int, options: argparse.Namespace, scratch: Path) -> None:
    results = {}
    for method in (method for method in METHODS if method in options.methods):
        if method in PERCH_FLAGS:
            result = run_perch(graph, options.perch, method, parts, scratch)
        else:
            result = run_gpmetis(graph, method, parts, scratch)
        results[method] = result
        print_row(
            f"`{graph.folder.name}`, {mebibytes(graph.bytes)}, in {parts}",
            method,
            f"{result.cut:.4f}",
            ", ".join(f"{name} {share:.1%}" for name, share in result.uneven.items()),
            f"{result.seconds:.1f} s",
            mebibytes(result.peak_bytes),
            verdict(graph, parts, method, results),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path, help="folders that `perch import` made")
    parser.add_argument("--parts", nargs="+", type=int, default=[4])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--perch", type=Path, required=True)
    parser.add_argument("--scratch", type=Path, help="a folder with room for a copy of a dataset")
    options = parser.parse_args()
    print_heading("Dataset", "Method", "Cut", "Furthest from even", "Time", "Peak memory", "Target")
    for folder in options.datasets:
        graph = Graph(folder, options.perch)
        with tempfile.TemporaryDirectory(prefix="partition-", dir=options.scratch) as scratch:
            for parts in options.parts:
                print_rows(graph, parts, options, Path(scratch))


if __name__ == "__main__":
    main()
