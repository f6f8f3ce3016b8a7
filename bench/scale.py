#!/usr/bin/env python3
"""Import, plan, load and partition a graph of over 2^31 edges with a table of over 4 GiB, and one a
tenth of its size. Check the last rows of each, and print how time and memory grow, and how soon
Ctrl-C is obeyed. Needs NumPy.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

DEGREE = 64
WIDTH = 32
LAST_LIST = [7, 8, 9, 10, 11, 12, 13, 14]
COMMUNITY = 1 << 16
STRETCH = 1 << 22


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def start_array(path: Path, descr: str, shape: tuple[int, int]):
    file = path.open("wb")
    npy.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    return file


def write_source(folder: Path, edges: int, nodes: int) -> None:
    """Unsorted edges within communities. The last few are all of the last node's."""
    folder.mkdir(parents=True)
    draw = np.random.default_rng(0)
    with start_array(folder / "edge_index.npy", "<i4", (edges, 2)) as file:
        for first in range(0, edges - len(LAST_LIST), STRETCH):
            count = min(STRETCH, edges - len(LAST_LIST) - first)
            pairs = draw.integers(0, nodes - 1, (count, 2), dtype=np.int32)
            near = pairs[:, 1] & -COMMUNITY | pairs[:, 0] & (COMMUNITY - 1)
            pairs[:, 0] = np.minimum(near, nodes - 1)
            pairs.tofile(file)
        np.array([(source, nodes - 1) for source in LAST_LIST], np.int32).tofile(file)
    with start_array(folder / "x.npy", "<f4", (nodes, WIDTH)) as file:
        file.seek((nodes - 1) * WIDTH * 4, os.SEEK_CUR)
        np.arange(WIDTH, dtype=np.float32).tofile(file)
    np.save(folder / "train_idx.npy", np.arange(0, nodes, 12))
    np.save(folder / "last_idx.npy", [nodes - 1])


@dataclass(frozen=True)
class Perch:
    program: Path

    def start(self, *arguments: object, **streams: object) -> subprocess.Popen[bytes]:
        line = [str(word) for word in (self.program, *arguments, "--json", "--quiet")]
        print(" ", *line[1:], file=sys.stderr, flush=True)
        return subprocess.Popen(line, stdout=subprocess.PIPE, **streams)

    def run(self, *arguments: object) -> tuple[dict, Cost]:
        began = time.monotonic()
        process = self.start(*arguments)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"perch {arguments[0]} failed")
        seconds = time.monotonic() - began
        return json.loads(output), Cost(seconds, usage.ru_utime, usage.ru_maxrss * 1024)

    def delay_of_interrupt(self, seconds: float, *arguments: object) -> float:
        """The longest over several moments of a run that takes `seconds`."""
        delays = [0.0]
        for share in 0.05, 0.2, 0.4, 0.6:
            process = self.start(*arguments, stderr=subprocess.DEVNULL)
            time.sleep(share * seconds)
            began = time.monotonic()
            process.send_signal(signal.SIGINT)
            process.communicate()
            if process.returncode != -signal.SIGINT:
                break
            delays.append(time.monotonic() - began)
        return max(delays)


def check_last_node(perch: Perch, dataset: Path, edges: int, nodes: int) -> None:
    batches = dataset.with_name("batches")
    job = "--set=loader={roots: last, fanout: [-1]}", "--set=policy=file"
    perch.run("sample", dataset, *job, "-o", batches)
    with np.load(batches / "batch-000000.npz") as batch:
        np.testing.assert_array_equal(batch["n_id"], [nodes - 1, *LAST_LIST])
        np.testing.assert_array_equal(batch["e_id"], range(edges - len(LAST_LIST), edges))
        np.testing.assert_array_equal(batch["x"][0], range(WIDTH))


def measure(perch: Perch, work: Path, edges: int, interrupts: bool) -> dict[str, tuple]:
    nodes = edges // DEGREE + 1
    source, dataset, parts = work / "arrays", work / "dataset", work / "parts"
    cpu = "--set=device=cpu"
    steps = {
        "import": ("import", source, "-o", dataset),
        "plan": ("plan", dataset, cpu, "--set=policy_options.cache=20%"),
        "load": ("bench", dataset, cpu, "--batches=200"),
        "partition": ("partition", dataset, "--parts=4", "--budget=2GB", "-o", parts),
    }
    write_source(source, edges, nodes)
    found = {}
    for name, arguments in steps.items():
        _, cost = perch.run(*arguments)
        delay = None
        if interrupts:
            again = work / "again"
            arguments = (*arguments[:-1], again) if "-o" in arguments else arguments
            delay = perch.delay_of_interrupt(cost.seconds, *arguments)
            shutil.rmtree(again, ignore_errors=True)
        found[name] = cost, delay
        shutil.rmtree(source, ignore_errors=True)
    for each in dataset, parts:
        check_last_node(perch, each, edges, nodes)
    shutil.rmtree(work)
    return found


def print_growth(small: dict[str, tuple], large: dict[str, tuple]) -> None:
    print("| Step | Seconds | CPU seconds outside the kernel | Peak memory, MiB | Ctrl-C takes |")
    print("|---|---|---|---|---|")
    for name, (before, delay) in small.items():
        after = large[name][0]
        pairs = (
            (before.seconds, after.seconds, 1),
            (before.cpu_seconds, after.cpu_seconds, 1),
            (before.peak_bytes / 2**20, after.peak_bytes / 2**20, 0),
        )
        cells = (f"{a:,.{d}f} to {b:,.{d}f}: {b / a:.1f}x" for a, b, d in pairs)
        print(f"| {name} | {' | '.join(cells)} | {delay:.2f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="a folder to make, and remove")
    parser.add_argument("--edges", type=int, default=2**31 + 8, help="of the larger graph")
    args = parser.parse_args()
    if args.work.exists():
        parser.error(f"{args.work} exists; remove it")
    os.environ["PERCH_CACHE"] = ""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    perch = Perch(args.perch)
    small = measure(perch, args.work, args.edges // 10, interrupts=True)
    print_growth(small, measure(perch, args.work, args.edges, interrupts=False))


if __name__ == "__main__":
    main()
