#!/usr/bin/env python3
"""Measure perch.pyg beside PyG, and print the tables of docs/performance.md."""

from __future__ import annotations

import argparse
from pathlib import Path
from statistics import mean, median

from common import (
    PEERS_FOLDER,
    Figures,
    goal_text,
    milliseconds,
    print_heading,
    print_row,
    progress,
    range_text,
)
from compare import Bench, Result, Row, add_common_arguments, print_table

WORKER = PEERS_FOLDER / "python_tasks.py"
LOAD = Row("`NeighborLoader`", 4, milliseconds)
TARGET = 5
REQUESTS = {
    "`loader([root])`": ("perch_loader", "pyg_loader"),
    "`runtime.sample([root]).torch()`": ("perch_pieces", "pyg_loader"),
    "The same, against pyg-lib's operator and `index_select`": ("perch_pieces", "pyg_operator"),
}


class PythonBench(Bench):
    def task(self, name: str, graph: object) -> Figures:
        python = self.python_of("pyg")
        self.environment["PYTHONPATH"] = str(self.args.build / "python")
        flags = f"--threads={self.args.threads}", f"--rounds={self.args.rounds}"
        return self.run(python, "-B", WORKER, name, graph, *flags)

    def loading(self) -> Result:
        """PyG gets the better of its loader with workers, and its operators on threads."""
        ours, theirs = [self.task("load", self.args.graph)], []
        for mode in "workers", "pool":
            theirs.append(self.peer("pyg", "load", f"--mode={mode}"))
        ours.append(self.task("load", self.args.graph))
        best = min(theirs, key=lambda figures: figures["seconds"])
        seconds = mean(figures["seconds"] for figures in ours)
        return Result(seconds, best["seconds"], f"PyG, {best['mode']}")


def print_latencies(name: str, figures: Figures) -> None:
    def shown(side: str) -> str:
        times = (
            median(each[side][which] for each in figures["rounds"]) for which in ("p50", "p99")
        )
        return ", ".join(f"{seconds * 1e6:,.0f}" for seconds in times) + " µs"

    for request, (ours, theirs) in REQUESTS.items():
        ratios = [each[theirs]["p99"] / each[ours]["p99"] for each in figures["rounds"]]
        goal = goal_text(f"{TARGET}x", median(ratios) > TARGET) if theirs == "pyg_loader" else ""
        ratio = f"{median(ratios):.2f}x"
        print_row(name, request, shown(ours), shown(theirs), ratio, range_text(ratios), goal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser, rounds=3)
    parser.add_argument("--graph", type=Path, required=True, help="made by peers/make_graph.py")
    parser.add_argument("--small-graph", type=Path, required=True, help="likewise")
    parser.add_argument("--only", choices=["load", "latency"])
    bench = PythonBench(args := parser.parse_args())
    if args.only != "latency":
        print_table([{LOAD: bench.loading()} for _ in range(args.rounds)])
    if args.only != "load":
        print()
        sides = "perch: p50, p99", "PyG"
        print_heading("Nodes", "Request", *sides, "p99 ratio", "Over the rounds", "Target")
        for graph in args.small_graph, args.graph, "uniform":
            progress(f"  requests on {graph}")
            figures = bench.task("latency", graph)
            print_latencies(f"{figures['nodes']:,}", figures)


if __name__ == "__main__":
    main()
