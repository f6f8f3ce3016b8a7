#!/usr/bin/env python3
"""Measure whole-graph aggregation and training, and print tables of the results and their targets.

The peers run between two of perch's runs. A ratio is taken within its round, against the fastest
tuned peer, and the tables give the medians over the rounds. Both sides train the same model without
dropout, and time neither their first epoch nor evaluation.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import mean, median

from cluster import MPIRUN, Cluster, Row, ratio_row
from common import (
    PEER_NAMES,
    PEERS_FOLDER,
    Figures,
    goal_text,
    mebibytes,
    milliseconds,
    print_heading,
    print_row,
    progress,
    set_flags,
)
from compare import add_common_arguments

PEER_RUNNER = PEERS_FOLDER / "run_full.py"
PEERS = "dgl", "pyg", "torch"

REPEATS = 3
WIDTH = 128
AGGREGATE_TARGET = 1.5
SAR_TARGET = 0.45
TARGET_RANKS = 4
# The tuned peers start from the same weights. Losses further apart than this are not of one model.
LOSS_TOLERANCE = 1e-3
MEMORY_EPOCHS = 2  # the second starts with all that the first left behind


@dataclass(frozen=True)
class Model:
    name: str
    shape: dict[str, object]  # perch's keys under `train:`, which are also the peers' flags
    target: float


MODELS = (
    Model("GraphSAGE", {"model": "sage", "layers": 3, "hidden": 256}, target=1),
    Model("GAT", {"model": "gat", "layers": 3, "hidden": 128, "heads": 4}, target=4),
)


@dataclass(frozen=True)
class Round:
    ours: list[Figures]  # before the peers, and after
    theirs: list[Figures]

    def our_mean(self, key: str) -> float:
        return mean(figures[key] for figures in self.ours)


def job_of(model: Model, mode: str, epochs: int, batch_norm: bool) -> tuple[str, ...]:
    train = model.shape | {"mode": mode, "epochs": epochs, "dropout": 0, "weight_decay": 0}
    train["batch_norm"] = str(batch_norm).lower()
    return tuple(f"train.{key}={value}" for key, value in train.items())


class FullGraph(Cluster):
    @property
    def on_cpu(self) -> tuple[str, ...]:
        return "device=cpu", f"threads={self.args.threads}"

    def peer(self, name: str, task: str, *flags: str) -> Figures:
        progress(f"  {PEER_NAMES[name]} {task} {' '.join(flags)}")
        python = self.python_of(name)
        arrays = self.args.work / ("products-npy" if task == "aggregate" else "arxiv-npy")
        flags += f"--threads={self.args.threads}", f"--repeats={REPEATS}"
        figures = self.run(python, "-B", PEER_RUNNER, name, task, arrays, *flags)
        # The tuned allocator's heap may still grow in a timed run, which the mean would count.
        return figures | {"seconds": figures["median_seconds"]}

    def aggregate(self, *flags: str) -> Figures:
        flags = ("--stage=aggregate", f"--width={WIDTH}", f"--batches={REPEATS}", *flags)
        figures = self.tool("bench", self.args.work / "products", *flags, settings=self.on_cpu)
        return figures | {"seconds": figures["seconds_per_batch"]}

    def epoch(self, model: Model) -> Figures:
        job = job_of(model, "full", 1 + REPEATS, self.args.batch_norm)
        report = self.tool("train", self.args.work / "arxiv", settings=job + self.on_cpu)
        return report["ranks"][0] | {"seconds": median(e["seconds"] for e in report["epochs"][1:])}

    def footprint(self, model: Model, mode: str, ranks: int) -> tuple[list[Figures], Figures]:
        """Each rank's report, and the plan's forecast. Over TCP, ranks share no memory."""
        progress(f"  {model.name}, {mode} on {ranks}")
        dataset = self.parts("arxiv", ranks) if mode == "sar" else self.args.work / "arxiv"
        job = job_of(model, mode, MEMORY_EPOCHS, batch_norm=True) + self.on_cpu
        launcher = []
        if ranks > 1:
            launcher, job = [*MPIRUN, "-n", ranks], (*job, "cluster.route=tcp")
        plan = self.tool("plan", dataset, f"--ranks={ranks}", settings=job)
        forecasts = {(each["mode"], each["ranks"]): each for each in plan["training"]["modes"]}
        report = self.run(*launcher, self.program, "train", dataset, "--json", *set_flags(job))
        return report["ranks"], forecasts[mode, ranks]


def speed_row(name: str, rounds: list[Round], target: float | None) -> Row:
    times = {
        PEER_NAMES[runs[0]["peer"]]: median(figures["seconds"] for figures in runs)
        for runs in zip(*(each.theirs for each in rounds))
    }
    return ratio_row(
        name,
        milliseconds(median(each.our_mean("seconds") for each in rounds)),
        ", ".join(f"{milliseconds(times[p])} ({p})" for p in sorted(times, key=times.__getitem__)),
        [min(f["seconds"] for f in each.theirs) / each.our_mean("seconds") for each in rounds],
        target,
    )


def print_table(columns: tuple[str, ...], rows: list[tuple[str, ...]]) -> None:
    print_heading(*columns)
    for row in rows:
        print_row(*row)
    print(flush=True)


def print_comparisons(rows: list[Row]) -> None:
    columns = "Measurement", "perch", "Peers, fastest first", "Ratio", "Over the rounds", "Target"
    print_table(columns, [astuple(row) for row in rows])


def aggregation(bench: FullGraph) -> None:
    ordered, unordered = [], []
    for _ in range(bench.args.rounds):
        before = bench.aggregate(), bench.aggregate("--keep-order")
        theirs = [bench.peer(name, "aggregate", f"--width={WIDTH}") for name in PEERS]
        ordered.append(Round([before[0], bench.aggregate()], theirs))
        unordered.append(Round([before[1], bench.aggregate("--keep-order")], theirs))

    cost = median(each.our_mean("ordering_seconds") for each in ordered)
    gain = median(u.our_mean("seconds") - o.our_mean("seconds") for o, u in zip(ordered, unordered))
    repaid = f"repaid in {cost / gain:.1f} aggregations" if gain > 0 else "never repaid"
    print_comparisons(
        [
            speed_row(
                f"mean aggregation of `products` at width {WIDTH}", ordered, AGGREGATE_TARGET
            ),
            speed_row("the same, in the given node order", unordered, None),
            Row("finding the order, once", f"{milliseconds(cost)}, {repaid}"),
        ]
    )


def epoch_rows(bench: FullGraph, model: Model) -> list[Row]:
    flags = [f"--{key}={value}" for key, value in model.shape.items()]
    flags += ["--batch-norm"] if bench.args.batch_norm else []
    tuned, stock = [], []
    for _ in range(bench.args.rounds):
        before = bench.epoch(model)
        theirs = [bench.peer(name, "epoch", *flags) for name in PEERS]
        losses = [figures["last_loss"] for figures in theirs]
        if not all(abs(loss - losses[0]) <= LOSS_TOLERANCE for loss in losses):
            sys.exit(f"the tuned peers' losses for {model.name} differ: {losses}")
        untuned = bench.peer("dgl", "epoch", *flags, "--stock")
        ours = [before, bench.epoch(model)]
        tuned.append(Round(ours, theirs))
        stock.append(Round(ours, [untuned]))

    our_peaks = [max(figures["peak_rss_bytes"] for figures in each.ours) for each in stock]
    their_peaks = [each.theirs[0]["peak_rss_bytes"] for each in stock]
    return [
        speed_row(f"an `arxiv` epoch of {model.name}", tuned, model.target),
        speed_row("the same, against stock DGL", stock, None),
        ratio_row(
            "its peak memory, against stock DGL",
            mebibytes(median(our_peaks)),
            f"{mebibytes(median(their_peaks))} (DGL)",
            [theirs / ours for ours, theirs in zip(our_peaks, their_peaks)],
            target=1,
        ),
    ]


def epochs(bench: FullGraph) -> None:
    print_comparisons([row for model in MODELS for row in epoch_rows(bench, model)])


def footprint_goal(mode: str, ranks: list[Figures], share: float) -> str:
    if mode == "tensor":
        columns = [rank["graph"]["columns"] for rank in ranks]
        goal = f"columns {', '.join(f'{count:,}' for count in columns)}: within 1"
        return goal_text(goal, max(columns) - min(columns) <= 1)
    if len(ranks) == TARGET_RANKS:
        return goal_text(f"at most {SAR_TARGET:.0%}", share <= SAR_TARGET)
    return ""


def footprint_rows(bench: FullGraph, model: Model) -> list[tuple[str, ...]]:
    """The largest rank's figures. Unlike the plan's, its traffic includes set-up and evaluation."""
    layouts = [
        ("full", 1),
        *(("sar", count) for count in bench.args.ranks),
        ("tensor", TARGET_RANKS),
    ]
    rows, peaks = [], []
    for mode, count in layouts:
        ranks, forecast = bench.footprint(model, mode, count)
        peaks.append(max(rank["peak_rss_bytes"] for rank in ranks))
        share = peaks[-1] / peaks[0]
        rows.append(
            (
                f"{model.name}, `{mode}`",
                str(count),
                mebibytes(peaks[-1]),
                mebibytes(forecast["bytes"]),
                f"{share:.1%}",
                mebibytes(max(rank["bytes_sent"] for rank in ranks) / MEMORY_EPOCHS),
                mebibytes(forecast["bytes_per_epoch"]),
                footprint_goal(mode, ranks, share),
            )
        )
    return rows


def memory(bench: FullGraph) -> None:
    columns = ("`arxiv`, with batch normalisation", "Ranks", "A rank's peak", "Planned")
    columns += ("Of one process's", "Sent an epoch, with evaluation", "Planned, without", "Target")
    print_table(columns, [row for model in MODELS for row in footprint_rows(bench, model)])


MEASUREMENTS: dict[str, Callable[[FullGraph], None]] = {
    "aggregate": aggregation,
    "epoch": epochs,
    "memory": memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser, rounds=1)
    add = parser.add_argument
    add("--work", type=Path, required=True, help="has each GRAPH-npy, and it imported as GRAPH")
    add("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    add("--ranks", nargs="+", type=int, default=[2, 3, 4, 6, 8], help="for `sar`'s memory")
    add("--batch-norm", action="store_true", help="in the timed epochs too")
    args = parser.parse_args()
    if args.rounds < 1 or min(args.ranks) < 2:
        parser.error("--rounds needs at least 1, and --ranks at least 2")
    with tempfile.TemporaryDirectory(prefix="full-", dir=args.work) as scratch:
        bench = FullGraph(args, Path(scratch))
        for name in args.only:
            progress(name)
            MEASUREMENTS[name](bench)


if __name__ == "__main__":
    main()
