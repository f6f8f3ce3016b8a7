#!/usr/bin/env python3
"""Measure placement: hit rates, plans' costs, predictions, and reading from files.

It prints the placement tables of docs/performance.md. The best static cache is worked out here from
saved batches, apart from perch's own counting.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np

from common import ROOT, SHARED_DATA, Figures, count_reads, progress, run_json, set_flags

MACHINES = ROOT / "configs" / "machines"
TIGHT = ["budget.host=230MiB", "loader={batch_size: 64, fanout: [10, 5]}"]
ROUNDS = 5


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.products = args.work / "products"
        self.environment = dict(os.environ, PERCH_CACHE=str(args.work / "cache"))

    def perch(self, *words: object, settings: list[str] | tuple[str, ...] = ()) -> Figures:
        command = self.args.perch, *words, *set_flags(settings), "--json"
        return run_json(*command, environment=self.environment)

    def imported(self, name: str, arrays: dict[str, np.ndarray | Path], *flags: str) -> Path:
        dataset = self.args.work / name
        if not dataset.exists():
            with tempfile.TemporaryDirectory(dir=self.args.work) as folder:
                for key, array in arrays.items():
                    if isinstance(array, Path):
                        Path(folder, f"{key}.npy").symlink_to(array.resolve())
                    else:
                        np.save(Path(folder, key), array)
                self.perch("import", folder, "-o", dataset, *flags)
        return dataset

    def communities(self) -> Path:
        source = self.args.work / "products-npy"
        train = np.load(source / "train_idx.npy")
        chosen = train[np.load(source / "y.npy")[train] < 3]
        linked = {name: source / f"{name}.npy" for name in ("edge_index", "x")}
        return self.imported("communities", {**linked, "train_idx": chosen})

    def facebook(self) -> Path:
        with (self.args.data / "graphs/facebook/facebook_edges.csv").open() as file:
            edges = np.array(list(csv.reader(file))[1:], np.int64).T
        nodes = int(edges.max()) + 1
        train = np.random.default_rng(0).permutation(nodes)[: nodes * 6 // 10]
        x = np.zeros((nodes, 128), np.float32)  # only its size matters to a hit rate
        arrays = {"edge_index": edges, "x": x, "train_idx": train}
        return self.imported("facebook", arrays, "--undirected")

    def epoch_counts(self, dataset: Path, batch_size: int) -> tuple[np.ndarray, int]:
        """How many batches of the first epoch read each row, and how many batches it has."""
        counts = np.zeros(self.perch("info", dataset)["nodes"], np.int64)
        settings = [f"loader={{batch_size: {batch_size}, tables: [], edge_ids: false}}"]

        def sample_into(folder: str) -> Figures:
            return self.perch("sample", dataset, "-o", folder, settings=settings)

        return counts, count_reads(sample_into, counts, self.args.work)

    def hit_rate(self, dataset: Path, batches: int, *settings: str) -> float:
        machine = MACHINES / "workstation.yaml"
        plan = self.perch(
            "plan", dataset, "--machine", machine, "--replay", batches, settings=settings
        )
        return plan["replayed"]["share"]["gpu"]

    def hits(self) -> Iterator[str]:
        yield "| Graph | Batches | Cached | Best static | `auto` | Of the best | Over `degree` |"
        graphs = [(self.products, 1024), (self.communities(), 1024)]
        if self.args.data.is_dir():
            graphs.append((self.facebook(), 64))
        else:
            progress(f"facebook skipped: there is no {self.args.data}")
        for dataset, batch_size in graphs:
            counts, batches = self.epoch_counts(dataset, batch_size)
            for percent in (5, 20):
                best = np.sort(counts)[::-1][: len(counts) * percent // 100].sum() / counts.sum()
                job = [f"loader={{batch_size: {batch_size}, tables: [x]}}"]
                job.append(f"policy_options.cache={percent}%")
                auto = self.hit_rate(dataset, batches, *job)
                degree = self.hit_rate(dataset, batches, *job, "policy_options.hotness=degree")
                yield (
                    f"| {dataset.name} | {batches} | {percent}% | {best:.1%} | {auto:.1%} "
                    f"| {auto / best:.1%} | {auto / degree:.2f}x |"
                )

    def costs(self) -> Iterator[str]:
        yield (
            "| Machine | GPU budget | `auto` | `device_replicate` | `p2p_clique_replicate` "
            "| Best of the rest | Shares off by |"
        )
        for name in ("workstation", "pcie-4gpu-pairs", "dgx1-v100", "dgx-a100"):
            for budget in ("900MB", "1100MB", "1500MB"):
                plan = self.perch(
                    *("plan", self.products, "--machine", MACHINES / f"{name}.yaml"),
                    *("--compare", "--replay", 100),
                    settings=[f"budget.gpu={budget}"],
                )
                seconds = {
                    entry["policy"]: entry["replayed"]["seconds_per_batch"]
                    for entry in plan["compare"]
                    if "replayed" in entry
                }
                auto = seconds.pop("auto")
                others = [seconds.pop("device_replicate"), seconds.pop("p2p_clique_replicate")]
                ratios = " | ".join(f"{s / auto:.2f}x" for s in (*others, min(seconds.values())))
                error = share_error(plan["predicted"], plan["replayed"])
                yield f"| {name} | {budget} | {auto * 1e3:.2f} ms | {ratios} | {error} |"

    def planning(self) -> Iterator[str]:
        yield "| Planning for 8 GPUs | Ten epochs of sampling |"
        self.environment["PERCH_CACHE"], cache = "", self.environment["PERCH_CACHE"]
        began = time.perf_counter()
        machine = MACHINES / "dgx1-v100.yaml"
        self.perch("plan", self.products, "--machine", machine, settings=["budget.gpu=1100MB"])
        seconds = time.perf_counter() - began
        self.environment["PERCH_CACHE"] = cache
        sampling = self.perch("bench", self.products, "--stage=sample", "--batches=1930")
        yield f"| {seconds:.1f} s | {sampling['seconds_per_batch'] * 1930:.1f} s |"

    def predictions(self) -> Iterator[str]:
        yield "| Job | Measured | Error, probed | Error, assumed | Shares off by | Peak memory |"
        probed = self.args.work / "host.yaml"
        self.perch("probe", "-o", probed, "--storage", self.args.work)
        jobs = {
            "all in memory": [],
            "`expand: all`": ["loader.expand=all"],
            "20% cached, the rest mapped": ["policy_options.cache=20%"],
            "230 MiB, batch 64, fanout 10,5": TIGHT,
        }
        for name, settings in jobs.items():
            runs = [self.perch("bench", self.products, settings=settings) for _ in range(ROUNDS)]
            seconds = median(run["seconds_per_batch"] for run in runs)
            plans = [
                self.perch("plan", self.products, *flags, settings=settings)["predicted"]
                for flags in (["--machine", probed], [])
            ]
            errors = " | ".join(f"{p['seconds_per_batch'] / seconds - 1:+.0%}" for p in plans)
            peak = max(run["peak_rss_bytes"] for run in runs) / 2**20
            error = share_error(plans[1], runs[0])
            yield f"| {name} | {seconds * 1e3:.1f} ms | {errors} | {error} | {peak:,.0f} MiB |"

    def importing(self) -> Iterator[str]:
        yield "| Import | Edges | Seconds | CPU seconds | Peak memory |"
        source = self.args.work / "products-npy"
        with tempfile.TemporaryDirectory(dir=self.args.work) as folder:
            tenth = Path(folder, "tenth")
            tenth.mkdir()
            x = np.load(source / "x.npy", mmap_mode="r")
            edges = np.load(source / "edge_index.npy", mmap_mode="r")
            np.save(tenth / "x", x[: len(x) // 10 + 1])
            np.save(tenth / "edge_index", edges[:, ::10] // 10)
            for name, arrays in (("a tenth", tenth), ("products", source)):
                command = [self.args.perch, "import", arrays, "-o", Path(folder, name), "--json"]
                timed = ["/usr/bin/time", "-f", "%e %U %S %M", *command]
                done = subprocess.run(timed, capture_output=True, check=True)
                seconds, user, system, kib = map(float, done.stderr.split()[-4:])
                yield (
                    f"| {name} | {json.loads(done.stdout)['edges']:,} | {seconds:.1f} "
                    f"| {user:.2f} user, {system:.1f} system | {kib / 1024:.0f} MiB |"
                )

    def fio_reads(self) -> float:
        """Direct reads of the blocks that a 400-byte row spans, 64 deep on each of two threads."""
        table = self.products / "node/tables/x.npy"
        command = [
            *("fio", "--name=rows", f"--filename={table}", "--readonly", "--rw=randread"),
            *(
                "--direct=1",
                "--ioengine=io_uring",
                "--bssplit=512/25:1k/75",
                "--ba=512",
                "--iodepth=64",
            ),
            *("--numjobs=2", "--norandommap", "--randrepeat=0", "--runtime=3", "--time_based"),
            *("--group_reporting", "--output-format=json"),
        ]
        return run_json(*command)["jobs"][0]["read"]["iops"]

    def disk_rows(self) -> float:
        figures = self.perch(
            *("bench", self.products, "--stage=gather", "--batches=300"),
            settings=[*TIGHT, "threads=2", "loader.tables=[x]"],
        )
        return figures["nodes_per_batch"] * figures["share"]["file"] / figures["seconds_per_batch"]

    def files(self) -> Iterator[str]:
        yield "| Rows from disk a second | fio's reads a second | Ratio |"
        pairs = [(self.disk_rows(), self.fio_reads()) for _ in range(3)]
        ours, theirs = (median(side) for side in zip(*pairs))
        yield f"| {ours:,.0f} | {theirs:,.0f} | {median(a / b for a, b in pairs):.2f} |"


def share_error(a: Figures, b: Figures) -> str:
    return f"{100 * max(abs(a['share'][key] - b['share'][key]) for key in a['share']):.1f} points"


def main() -> None:
    tables = ["hits", "costs", "planning", "predictions", "files", "importing"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="holds products and products-npy")
    parser.add_argument("--data", type=Path, default=SHARED_DATA, help="has facebook")
    parser.add_argument("--only", choices=tables, action="append")
    args = parser.parse_args()
    for table in args.only or tables:
        lines = getattr(Bench(args), table)()
        heading = next(lines)
        print(f"\n{heading}\n{'|---' * (heading.count('|') - 1)}|", flush=True)
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
