#!/usr/bin/env python3
"""Measure perch on several local ranks, and print a table of the results and their targets.

A measurement is a function that returns rows of that table. Where there is a peer, each of its runs
lies between two of perch's. A ratio is taken within its round, and the table gives the medians over
the rounds.
"""

from __future__ import annotations

import argparse
import itertools
import sys
import tempfile
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import mean, median

import numpy as np
from common import (
    PEERS_FOLDER,
    Figures,
    count_reads,
    each_round,
    goal_text,
    mebibytes,
    milliseconds,
    print_heading,
    print_row,
    progress,
    range_text,
    set_flags,
)
from compare import Bench, add_common_arguments

DIST_PYG = PEERS_FOLDER / "dist_pyg.py"
MPIRUN = """
    mpirun --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1
    --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo
""".split()

SOCKET_TARGET = 0.7
PARTS = 4
HITS_TARGET = 0.95
STORES_TARGET = 0.35
IDLE_TARGET = 0.02
LOAD_RANKS = 2
LOAD_TARGET = 4
# The two sides make their own parts, so their roots differ a little. Batches that differ by more
# than this share of their nodes or edges did not follow the same rules.
SIZE_TOLERANCE = 0.05


@dataclass(frozen=True)
class Row:
    name: str
    ours: str
    theirs: str = ""
    ratio: str = ""
    over_rounds: str = ""
    target: str = ""


def ratio_row(name: str, ours: str, theirs: str, ratios: list[float], target: float | None) -> Row:
    """`ratios` has one for each round, and higher is better."""
    goal = goal_text(f"{target:g}x", median(ratios) >= target) if target else ""
    return Row(name, ours, theirs, f"{median(ratios):.2f}x", range_text(ratios), goal)


class Cluster(Bench):
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        super().__init__(args)
        self.environment |= {"PERCH_CACHE": str(scratch / "cache")}
        self.program = args.build / "bin" / "perch"
        self.scratch = scratch

    def parts(self, graph: str, count: int) -> Path:
        """Made once for each run of this script, so that they are this build's."""
        folder = self.scratch / f"{graph}-{count}"
        if not folder.exists():
            dataset = self.args.work / graph
            method = "--method=stream" if graph == "products" else "--method=metis"
            self.tool("partition", dataset, f"--parts={count}", method, "-o", folder)
        return folder

    def tool(self, *words: object, settings: tuple[str, ...] = ()) -> Figures:
        return self.run(self.program, *words, "--json", *set_flags(settings))

    def load(self, dataset: Path, ranks: int, *settings: str) -> Figures:
        """Adds `seconds`, the time for each rank to get a batch, which is what the peer gives."""
        command = [self.program, "bench", dataset, "--json", "--stage=load", *set_flags(settings)]
        figures = self.run(*MPIRUN, "-n", ranks, *command)
        return figures | {"seconds": figures["seconds_per_batch"] * ranks}

    def pyg_load(self, graph: str, ranks: int) -> Figures:
        python = self.python_of("pyg")
        arrays, parts = self.args.work / f"{graph}-npy", self.args.work / f"{graph}-pyg-{ranks}"
        return self.run(python, "-B", DIST_PYG, arrays, parts, f"--ranks={ranks}")


def speedup(ours: list[Figures], theirs: Figures) -> float:
    """Scaled down if perch's batches are the smaller."""
    shares = [
        mean(figures[f"{what}_per_batch"] for figures in ours) / theirs[f"mean_{what}"]
        for what in ("nodes", "edges")
    ]
    if any(abs(share - 1) > SIZE_TOLERANCE for share in shares):
        sys.exit(f"perch gives {shares[0]:.0%} of PyG's nodes, {shares[1]:.0%} of its edges")
    return theirs["seconds"] / mean(figures["seconds"] for figures in ours) * min(1, *shares)


def loading(cluster: Cluster) -> list[Row]:
    """Features and labels for each rank's own training nodes, with a thread to a rank."""
    parts = cluster.parts("arxiv", LOAD_RANKS)
    common = ("cluster.route=tcp", "cluster.roots=local", "threads=1")
    policies = {"no remote cache": ("policy=host",), "default policy": ()}

    def run_perch() -> dict[str, Figures]:
        return {
            name: cluster.load(parts, LOAD_RANKS, *common, *settings)
            for name, settings in policies.items()
        }

    ours, theirs = [run_perch()], []
    for _ in each_round(cluster.args.rounds):
        theirs.append(cluster.pyg_load("arxiv", LOAD_RANKS))
        ours.append(run_perch())

    rows = []
    for name, settings in policies.items():
        runs = [each[name] for each in ours]
        rows.append(
            ratio_row(
                f"load `arxiv` on {LOAD_RANKS} ranks over TCP, {name}: a rank's batch",
                milliseconds(median(figures["seconds"] for figures in runs)),
                milliseconds(median(figures["seconds"] for figures in theirs)) + " (PyG)",
                [speedup(runs[i : i + 2], peer) for i, peer in enumerate(theirs)],
                LOAD_TARGET if settings else None,  # PyG has no cache
            )
        )
    sizes = "{:,.0f} nodes, {:,.0f} edges".format
    our_size = sizes(runs[0]["nodes_per_batch"], runs[0]["edges_per_batch"])
    their_size = sizes(theirs[0]["mean_nodes"], theirs[0]["mean_edges"])
    return [*rows, Row("the size of those batches", our_size, f"{their_size} (PyG)")]


def rows_over_tcp(cluster: Cluster) -> list[Row]:
    """Each run of the program alternates between the two, and gives its medians."""
    program = cluster.program_path("row_rate")
    runs = [cluster.run(program) for _ in range(cluster.args.rounds)]
    ours, theirs = (
        f"{median(run[way]['bytes_per_second'] for run in runs) / 1e9:.2f} GB/s"
        for way in ("tcp", "plain")
    )
    ratios = [run["ratio"] for run in runs]
    name = "400-byte rows over TCP"
    return [ratio_row(name, ours, f"{theirs} (a plain socket)", ratios, SOCKET_TARGET)]


def epoch_reads(cluster: Cluster, parts: Path, rank: int, nodes: int) -> tuple[np.ndarray, int]:
    """How many of a rank's batches in the first epoch read each row, and how many it has."""
    counts = np.zeros(nodes, np.int64)
    settings = ("cluster.roots=local", "policy=file", "loader={tables: [], edge_ids: false}")

    def sample_into(folder: str) -> Figures:
        flags = (f"--rank={rank}/{PARTS}", "-o", folder)
        return cluster.tool("sample", parts, *flags, settings=settings)

    return counts, count_reads(sample_into, counts, cluster.scratch)


def remote_cache(cluster: Cluster) -> list[Row]:
    """The best static cache of a rank holds the remote rows that this very epoch reads most."""
    parts = cluster.parts("products", PARTS)
    owners = np.load(parts / "common" / "node" / "parts" / "owners.npy")
    epochs = [epoch_reads(cluster, parts, rank, len(owners)) for rank in range(PARTS)]
    totals = np.array([counts.sum() for counts, _ in epochs])
    remote = [np.sort(counts[owners != rank])[::-1] for rank, (counts, _) in enumerate(epochs)]
    remote_total = sum(counts.sum() for counts in remote)
    machine = cluster.scratch / "hosts.yaml"
    machine.write_text(f"{{hosts: {PARTS}, cpus: 2, memory: 64GiB}}")

    rows = []
    for policy, percent in itertools.product(("partition_cache", "auto"), (5, 20)):
        job = ("cluster.roots=local", "loader.tables=[x]", f"policy={policy}")
        job += (f"policy_options.cache={percent}%",)
        flags = ("--machine", machine, f"--replay={epochs[0][1]}")
        hosts = cluster.tool("plan", parts, *flags, settings=job)["hosts"]
        missed = totals @ [host["share"]["remote"] for host in hosts]
        ours = 1 - missed / remote_total
        best = sum(counts[: len(owners) * percent // 100].sum() for counts in remote) / remote_total
        live = cluster.load(parts, PARTS, *job, "cluster.route=tcp")["share"]["remote"]
        rows.append(
            Row(
                f"remote reads of `products` that a {percent}% cache serves, `{policy}`",
                f"{ours:.1%} ({1 - live * totals.sum() / remote_total:.1%} on live ranks)",
                f"{best:.1%} (the best static cache)",
                f"{ours / best:.1%}",
                target=goal_text(f"{HITS_TARGET:.0%}", ours / best >= HITS_TARGET),
            )
        )
    return rows


def stores(cluster: Cluster) -> list[Row]:
    whole = cluster.load(cluster.args.work / "products", 1, "policy=host")["ranks"][0]
    settings = ("policy=partition_cache", "policy_options.cache=0", "cluster.route=tcp")
    ranks = cluster.load(cluster.parts("products", PARTS), PARTS, *settings)["ranks"]
    ours, theirs = max(rank["store_bytes"] for rank in ranks), whole["store_bytes"]
    return [
        Row(
            f"the largest rank's stores, `products` in {PARTS} without a cache",
            mebibytes(ours),
            f"{mebibytes(theirs)} (one process)",
            f"{ours / theirs:.1%}",
            target=goal_text(f"under {STORES_TARGET:.0%}", ours / theirs < STORES_TARGET),
        )
    ]


def idling(cluster: Cluster) -> list[Row]:
    program = cluster.program_path("idle_rank")
    shares = cluster.run(*MPIRUN, "-n", 2, program, cluster.parts("arxiv", 2))
    return [
        Row(
            f"an idle rank, {state}",
            f"{share:.2%} of a core",
            target=goal_text(f"under {IDLE_TARGET:.0%}", share < IDLE_TARGET),
        )
        for state, share in shares.items()
    ]


MEASUREMENTS: dict[str, Callable[[Cluster], list[Row]]] = {
    "loading": loading,
    "rows": rows_over_tcp,
    "cache": remote_cache,
    "stores": stores,
    "idle": idling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser, rounds=3)
    add = parser.add_argument
    add("--work", type=Path, required=True, help="has each GRAPH-npy, and it imported as GRAPH")
    add("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    args = parser.parse_args()
    print_heading("Measurement", "perch", "Compared with", "Ratio", "Over the rounds", "Target")
    with tempfile.TemporaryDirectory(prefix="cluster-", dir=args.work) as scratch:
        cluster = Cluster(args, Path(scratch))
        for name in args.only:
            progress(name)
            for row in MEASUREMENTS[name](cluster):
                print_row(*astuple(row))


if __name__ == "__main__":
    main()
