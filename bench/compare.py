#!/usr/bin/env python3
"""Measure perch beside DGL, GraphBolt and PyG, and print the table of docs/performance.md.

Each peer's run lies between two of perch's, so that both see the machine in the same state. A ratio
is taken within its round, and the table gives the medians over the rounds.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from common import (
    GIB,
    PEER_NAMES,
    PEERS_FOLDER,
    Figures,
    each_round,
    goal_text,
    milliseconds,
    print_heading,
    print_row,
    progress,
    range_text,
    run_json,
    set_flags,
)

PEER_RUNNER = PEERS_FOLDER / "run_peer.py"


@dataclass(frozen=True)
class Result:
    ours: float
    theirs: float
    peer: str


@dataclass(frozen=True)
class Row:
    name: str
    target: float
    show: Callable[[float], str]
    higher_is_better: bool = False

    def ratio(self, result: Result) -> float:
        ratio = result.theirs / result.ours
        return 1 / ratio if self.higher_is_better else ratio


SAMPLE_ALL = Row("sample, `expand: all`", 8, milliseconds)
SAMPLE_NEW = Row("sample, `expand: new`", 12, milliseconds)
GATHER = Row("gather", 0.65, lambda rate: f"{rate / 1e9:.1f} GB/s", higher_is_better=True)
LOAD_ALL = Row("load, `expand: all`", 3, milliseconds)
LOAD_NEW = Row("load, `expand: new`", 5, milliseconds)
TRAIN = Row("train step", 1.5, milliseconds)
MEMORY = Row("peak memory while loading", 2, lambda size: f"{size / GIB:.2f} GiB")
STARTUP = Row("open to first batch", 2, milliseconds)


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}

    def run(self, *command: object) -> Figures:
        return run_json(*command, environment=self.environment, log=self.args.log)

    def python_of(self, peer: str) -> Path:
        return (
            self.args.envs / ("dgl" if peer in ("dgl", "graphbolt") else "pyg") / "bin" / "python"
        )

    def program_path(self, name: str) -> Path:
        """One of the programs that are built from this folder."""
        return self.args.build / "bench" / "bin" / name

    def perch(self, stage: str, *settings: str, batches: int | None = None) -> Figures:
        flags = set_flags((f"threads={self.args.threads}", *settings))
        flags += [f"--batches={batches}"] if batches else []
        perch = self.args.build / "bin" / "perch"
        return self.run(perch, "bench", self.args.dataset, "--json", "--stage", stage, *flags)

    def peer(self, name: str, task: str, *flags: str) -> Figures:
        progress(f"  {PEER_NAMES[name]} {task}")
        python = self.python_of(name)
        threads = f"--threads={self.args.threads}"
        return self.run(python, "-B", PEER_RUNNER, name, task, self.args.graph, threads, *flags)

    def duel(self, stage: str, peers: list[str], *settings: str) -> tuple[Result, list, list]:
        """Time a stage against the fastest of some peers. Also returns both sides' figures."""
        ours, theirs = [self.perch(stage, *settings)], []
        for name in peers:
            theirs.append(self.peer(name, stage))
            ours.append(self.perch(stage, *settings))
        best = min(theirs, key=lambda figures: figures["seconds"])
        seconds = mean(figures["seconds_per_batch"] for figures in ours)
        return Result(seconds, best["seconds"], PEER_NAMES[best["peer"]]), ours, theirs

    def copy_rate(self) -> float:
        return self.run(self.program_path("copy_rate"), self.args.threads)["bytes_per_second"]

    def gather(self) -> Result:
        before = self.copy_rate()
        figures = self.perch("gather", "loader.tables=[x]")
        rate = figures["bytes_per_batch"] / figures["seconds_per_batch"]
        return Result(rate, mean([before, self.copy_rate()]), "memcpy")

    def round(self) -> dict[Row, Result]:
        dgl_kinds, all_rule = ["dgl", "graphbolt"], "loader.expand=all"
        results = {
            SAMPLE_ALL: self.duel("sample", dgl_kinds, all_rule)[0],
            SAMPLE_NEW: self.duel("sample", ["pyg"])[0],
            GATHER: self.gather(),
        }
        results[LOAD_ALL], ours, theirs = self.duel("load", dgl_kinds, all_rule)
        results[LOAD_NEW], more_ours, more_theirs = self.duel("load", ["pyg"])
        results[TRAIN] = self.duel("train", [*dgl_kinds, "pyg"], "train.dropout=0")[0]

        # The tuned allocator keeps what is freed, so DGL gets the lower of tuned and stock.
        stock = self.peer("dgl", "load", "--stock", "--batches=10")
        least = min(stock["peak_rss_gib"], theirs[0]["peak_rss_gib"]) * GIB
        results[MEMORY] = Result(max(figures["peak_rss_bytes"] for figures in ours), least, "DGL")
        first = min(theirs + more_theirs, key=lambda figures: figures["startup_seconds"])
        startup = median(figures["startup_seconds"] for figures in ours + more_ours)
        results[STARTUP] = Result(startup, first["startup_seconds"], PEER_NAMES[first["peer"]])
        return results


def print_table(rounds: list[dict[Row, Result]]) -> None:
    print_heading("Stage", "perch", "Best peer", "Ratio", "Over the rounds", "Target")
    for row in rounds[0]:
        results = [each[row] for each in rounds]
        ratios = [row.ratio(result) for result in results]
        peers = ", ".join(sorted({result.peer for result in results}))
        ours = row.show(median(result.ours for result in results))
        theirs = row.show(median(result.theirs for result in results))
        goal = goal_text(f"{row.target:g}x", median(ratios) >= row.target)
        ratio = f"{median(ratios):.2f}x"
        print_row(row.name, ours, f"{theirs} ({peers})", ratio, range_text(ratios), goal)


def add_common_arguments(parser: argparse.ArgumentParser, rounds: int) -> None:
    parser.add_argument("--build", type=Path, required=True, help="perch's build folder")
    parser.add_argument("--envs", type=Path, required=True, help="made by peers/setup.sh")
    parser.add_argument("--log", type=argparse.FileType("w"), default=os.devnull)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser, rounds=3)
    parser.add_argument("--graph", type=Path, required=True, help="made by peers/make_graph.py")
    parser.add_argument("--dataset", type=Path, required=True, help="that graph, imported")
    args = parser.parse_args()
    print_table([Bench(args).round() for _ in each_round(args.rounds)])


if __name__ == "__main__":
    main()
