#!/usr/bin/env python3
"""Import the public graphs, train on them over several seeds, and print the test figures."""

from __future__ import annotations

import argparse
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, SHARED_DATA, Figures, print_heading, print_row, run_json

CONFIGS = ROOT / "configs"
FIGURES = {"test_accuracy": "accuracy", "test_auc": "AUC", "test_mrr": "MRR"}
IMPORTS = {
    "cora": ("cora", "--undirected"),
    "pubmed": ("pubmed.npz",),
    "acm": ("acm", "--undirected"),
    "bitcoin": ("soc-sign-bitcoinotc.csv.gz", "--time=4", "--reverse-all"),
}


@dataclass(frozen=True)
class Run:
    graph: str
    seeds: int
    job: str = ""  # in configs/; with none, every setting is at its default
    setting: str = ""


RUNS = (
    Run("cora", 5),
    Run("pubmed", 5),
    Run("acm", 3),
    Run("acm", 3, "acm.yaml"),
    Run("cora", 10, "planetoid-gcn.yaml"),
    Run("pubmed", 10, "planetoid-gcn.yaml"),
    Run("cora", 10, "planetoid-gat.yaml"),
    Run("cora", 3, setting="loader.links=train"),
    Run("cora", 3, "cora-links.yaml"),
    Run("bitcoin", 3, "bitcoin-links.yaml"),
)


def report_of(perch: Path, *arguments: object) -> Figures:
    return run_json(perch, *arguments, "--json", "--quiet")


def row_of(perch: Path, datasets: Path, run: Run) -> tuple[object, ...]:
    dataset = datasets / run.graph
    job = [CONFIGS / run.job, f"--set=dataset={dataset}"] if run.job else [dataset]
    job += [f"--set={run.setting}"] if run.setting else []
    reports = [report_of(perch, "train", *job, f"--set=seed={seed}") for seed in range(run.seeds)]
    figures = []
    for key, name in FIGURES.items():
        values = [report[key] for report in reports if report.get(key) is not None]
        if values:
            figures.append(f"{name} {statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}")
    named = f"`{run.job or run.setting}`" if run.job or run.setting else "the defaults"
    return run.graph, named, run.seeds, ", ".join(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", type=Path, required=True)
    parser.add_argument("--data", type=Path, default=SHARED_DATA, help="has graphs/")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        datasets = Path(scratch)
        for name, (file, *options) in IMPORTS.items():
            source = args.data / "graphs" / file
            report_of(args.perch, "import", source, *options, "-o", datasets / name)
        print_heading("Graph", "Job", "Seeds", "On the test split")
        for run in RUNS:
            print_row(*row_of(args.perch, datasets, run))


if __name__ == "__main__":
    main()
