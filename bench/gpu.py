#!/usr/bin/env python3
"""Measure sampling and gathering on cuda:0, and print them beside their targets."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from statistics import median

from common import Figures, print_heading, print_row, run_json, set_flags

# The policy that puts everything in each kind of memory, and the share that shows it did.
PLACES = {"gpu": ("device_replicate", "gpu"), "pinned": ("host", "host")}
GATHER_TARGETS = {"gpu": 0.7, "pinned": 0.8}
H100_EDGE_TARGETS = {"gpu": 1e9, "pinned": 150e6}


def bench(args: argparse.Namespace, stage: str, place: str, *settings: str) -> Figures:
    overrides = ["device=cuda:0", f"policy={PLACES[place][0]}", *args.set, *settings]
    return run_json(
        args.build / "bin" / "perch", "bench", args.dataset, "--json", "--stage", stage,
        "--batches", args.batches, *set_flags(overrides),
    )  # fmt: skip


def verdict(value: float, target: float) -> str:
    return "met" if value >= target else "MISSED"


def gather_row(args: argparse.Namespace, place: str) -> list[str]:
    """One worker, so that no sampling shares the GPU with the gather that is being timed."""
    rates, copies = [], []
    for _ in range(args.rounds):
        report = bench(args, "gather", place, "threads=1")
        if report["share"][PLACES[place][1]] < 0.999:
            sys.exit(f"{args.dataset} does not fit in {place} memory")
        size = int(report["bytes_per_batch"])
        rates.append(size / report["seconds_per_batch"])
        copies.append(run_json(args.build / "bench" / "bin" / "gpu_copy_rate", size)[place])
    ratio = median(rate / copy for rate, copy in zip(rates, copies, strict=True))
    return [
        f"gather from {place} memory",
        f"{median(rates) / 1e9:,.1f} GB/s, {ratio:.0%} of a copy at {median(copies) / 1e9:,.1f}",
        f"{GATHER_TARGETS[place]:.0%}",
        verdict(ratio, GATHER_TARGETS[place]),
    ]


def sample_row(args: argparse.Namespace, place: str, model: str) -> list[str]:
    reports = [bench(args, "sample", place) for _ in range(args.rounds)]
    rate = median(report["edges_per_batch"] / report["seconds_per_batch"] for report in reports)
    target = H100_EDGE_TARGETS[place]
    return [
        f"sample from {place} memory",
        f"{rate / 1e6:,.1f} M edges/s",
        f"{target / 1e6:,.0f} M on an H100",
        verdict(rate, target) if "H100" in model else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--dataset", type=Path, required=True)
    parser.add_argument("--batches", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    model = run_json(args.build / "bin" / "perch", "topo", "--json")["gpus"][0]["model"]
    print_heading(model, "Measured", "Target", "")
    for place in PLACES:
        for row in (gather_row(args, place), sample_row(args, place, model)):
            print_row(*row)


if __name__ == "__main__":
    main()
