#!/usr/bin/env python3
"""Measure typed, temporal, weighted and link sampling beside every peer that can do each.

A row is one set of rules, which perch and that row's peers all follow. The peers run between two of
perch's runs. A ratio is taken within its round, against the fastest peer, and is scaled down if
perch's batches have fewer edges than that peer's. The table gives the medians over the rounds.
"""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from common import (
    PEER_NAMES,
    each_round,
    goal_text,
    milliseconds,
    print_heading,
    print_row,
    progress,
    range_text,
)
from compare import Bench, add_common_arguments

TARGET = 5
PERCH_BATCHES = 100
FANOUT = (15, 10, 5)
# Two edge types enter each node type, so this gives a node about as many neighbours as FANOUT does.
TYPED_FANOUT = (8, 5, 3)
# Batches that differ by more than this share of their edges did not follow the same rules.
EDGE_TOLERANCE = 0.03
# GraphBolt expands a node as often as a root's tree has it, and perch once.
TREE_EDGE_TOLERANCE = 0.15


@dataclass(frozen=True)
class Row:
    kind: str
    rules: str
    loader: dict[str, object]
    peer_batches: dict[str, int]  # how many to time for each peer: fewer for the slow
    peer_kind: str = ""  # if it is not `kind`
    edge_tolerance: float = EDGE_TOLERANCE

    @property
    def graph(self) -> str:
        return "typed" if self.kind == "typed" else "plain"

    @property
    def fanout(self) -> tuple[int, ...]:
        return TYPED_FANOUT if self.kind == "typed" else FANOUT


ALL = {"expand": "all"}
TYPED = {"roots": "user/train"}
TIMED = {"time": "time", "root_time": "root_time"}
WEIGHTED = {"weight": "weight"}
LINKS = {"links": "train", "negatives": 1, "hold_out": [], "exclude_links": False}
TRIPLETS = LINKS | ALL | {"negative_mode": "triplet"}

ROWS = (
    Row("typed", "`expand: new`", TYPED, {"pyg": 40}),
    Row("typed", "`expand: all`", TYPED | ALL, {"dgl": 40, "graphbolt": 16}),
    Row("temporal", "`expand: new`, `until`", TIMED | {"time_rule": "until"}, {"pyg": 40}),
    Row(
        "temporal",
        "`expand: all`, `before`",
        TIMED | ALL,
        {"graphbolt": 4},
        edge_tolerance=TREE_EDGE_TOLERANCE,
    ),
    Row("weighted", "`expand: new`", WEIGHTED, {"pyg": 6}),
    Row("weighted", "`expand: all`", WEIGHTED | ALL, {"dgl": 20, "graphbolt": 6}),
    Row("link", "`expand: new`, binary", LINKS, {"pyg": 20}),
    Row("link", "`expand: all`, triplet", TRIPLETS, {"dgl": 20, "graphbolt": 10}),
    Row(
        "link",
        "`expand: all`, triplet, links excluded",
        TRIPLETS | {"exclude_links": True},
        {"dgl": 20, "graphbolt": 10},
        peer_kind="link-excluded",
    ),
)


@dataclass(frozen=True)
class Timing:
    seconds: float
    edges: float


@dataclass(frozen=True)
class Result:
    ours: Timing
    theirs: dict[str, Timing]

    @property
    def ratio(self) -> float:
        best = min(self.theirs.values(), key=lambda timing: timing.seconds)
        return best.seconds / self.ours.seconds * min(1, self.ours.edges / best.edges)


def measure(row: Row, args: argparse.Namespace) -> Result:
    progress(f"{row.kind}, {row.rules}")
    paths = {"graph": args.data / "arrays" / row.graph, "dataset": args.data / row.graph}
    bench = Bench(argparse.Namespace(**vars(args), **paths))
    loader = row.loader | {"fanout": row.fanout}
    settings = ["device=cpu", *(f"loader.{k}={json.dumps(v)}" for k, v in loader.items())]
    flags = f"--kind={row.peer_kind or row.kind}", f"--fanout={','.join(map(str, row.fanout))}"

    ours, theirs = [bench.perch("sample", *settings, batches=PERCH_BATCHES)], {}
    our_edges = ours[0]["edges_per_batch"]
    for peer, batches in row.peer_batches.items():
        figures = bench.peer(peer, "sample", *flags, f"--batches={batches}")
        theirs[peer] = Timing(figures["seconds"], figures["mean_edges"])
    ours.append(bench.perch("sample", *settings, batches=PERCH_BATCHES))
    return Result(Timing(mean(each["seconds_per_batch"] for each in ours), our_edges), theirs)


def median_timing(timings: list[Timing]) -> Timing:
    return Timing(median(t.seconds for t in timings), median(t.edges for t in timings))


def print_results(row: Row, results: list[Result]) -> bool:
    """Return whether both sides sampled alike."""
    ours = median_timing([result.ours for result in results])
    theirs = {p: median_timing([result.theirs[p] for result in results]) for p in row.peer_batches}
    peers = sorted(theirs, key=lambda peer: theirs[peer].seconds)
    times = ", ".join(f"{milliseconds(theirs[p].seconds)} ({PEER_NAMES[p]})" for p in peers)
    edges = ", ".join(f"{theirs[peer].edges:,.0f}" for peer in peers)
    ratios = [result.ratio for result in results]
    alike = all(abs(ours.edges / t.edges - 1) <= row.edge_tolerance for t in theirs.values())
    goal = goal_text(f"{TARGET}x", median(ratios) >= TARGET)
    print_row(
        f"{row.kind}, {row.rules}",
        milliseconds(ours.seconds),
        times,
        f"{ours.edges:,.0f}",
        edges,
        f"{median(ratios):.2f}x",
        range_text(ratios),
        goal if alike else f"{TARGET}x, NOT COMPARABLE",
    )
    return alike


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser, rounds=1)
    parser.add_argument(
        "--data",
        type=Path,
        required=True,
        help="has peers/make_kinds.py's folders in arrays/, and each of them imported",
    )
    kinds = list(dict.fromkeys(row.kind for row in ROWS))
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds)
    args = parser.parse_args()
    rows = [row for row in ROWS if row.kind in args.only]
    rounds = [[measure(row, args) for row in rows] for _ in each_round(args.rounds)]
    sides = "perch", "Peers, fastest first", "perch's edges", "Peers' edges"
    print_heading("Sampling", *sides, "Ratio", "Over the rounds", "Target")
    alike = [print_results(row, list(results)) for row, results in zip(rows, zip(*rounds))]
    if not all(alike):
        sys.exit("some rows' batches differ too much in size for their times to be compared")


if __name__ == "__main__":
    main()
