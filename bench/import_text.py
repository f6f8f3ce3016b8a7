"""Times `perch import` of text edge lists against pandas.read_csv of the same files.

perch's time is the whole command: reading, numbering the ids, sorting the edges, making a split,
checksums and syncing to disk. pandas's is the one call, after it has been imported. They take
turns, each in a fresh process on the same CPUs, with the file in the page cache.
"""

import argparse
import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from common import range_text

NODES_PER_EDGE = 1 / 15
EDGES_AT_A_TIME = 1_000_000
FIRST_TIME = 1_300_000_000

READ_WITH_PANDAS = """
import sys, time, pandas
start = time.perf_counter()
rows = len(pandas.read_csv(sys.argv[1]))
print(rows, time.perf_counter() - start)
"""


def dense(ends, _random):
    return {"source": ends[0], "target": ends[1]}


def sparse(ends, random):
    return dense(ends * 2_654_435_761 % 10**13, random)


def named(ends, random):
    return dense([np.char.add("user", end.astype(str)) for end in ends], random)


def events(ends, random):
    count = ends.shape[1]
    ratings = random.integers(1, 11, count) / 2
    times = FIRST_TIME + random.integers(0, 10**8, count)
    return {**dense(ends, random), "rating": ratings, "time": times}


# Each case is a file's name, its columns, and perch's further options.
CASES = {
    "integers": ("integers.csv", dense, []),
    "gzipped": ("integers.csv.gz", dense, []),
    "sparse": ("sparse.csv", sparse, []),
    "names": ("names.csv", named, []),
    "events": ("events.csv", events, ["--weight", "rating", "--time", "time"]),
}


def write_edges(path, columns_of, edges):
    """Writes edges in no order, between nodes whose degrees follow a power law."""
    random = np.random.default_rng(0)
    shuffled = random.permutation(int(edges * NODES_PER_EDGE))
    partial = path.with_name("partial")
    with gzip.open(partial, "wt", 1) if path.suffix == ".gz" else open(partial, "w") as out:
        for first in range(0, edges, EDGES_AT_A_TIME):
            count = min(EDGES_AT_A_TIME, edges - first)
            ends = shuffled[(random.random((2, count)) ** 2 * len(shuffled)).astype(np.int64)]
            pd.DataFrame(columns_of(ends, random)).to_csv(out, header=first == 0, index=False)
    partial.rename(path)


def output_of(command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def time_pandas(path, edges):
    rows, seconds = output_of([sys.executable, "-c", READ_WITH_PANDAS, path]).split()
    assert int(rows) == edges
    return float(seconds)


def time_perch(perch, path, options, edges):
    dataset = path.with_name("dataset")
    shutil.rmtree(dataset, ignore_errors=True)
    start = time.perf_counter()
    report = output_of([perch, "import", "--edges", path, *options, "-o", dataset, "-q", "--json"])
    seconds = time.perf_counter() - start
    assert json.loads(report)["edges"] == edges
    shutil.rmtree(dataset)
    return seconds


def summary(seconds):
    return f"{statistics.median(seconds):6.2f} ({range_text(seconds)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", default="build/bin/perch")
    parser.add_argument("--work", type=Path, default=Path("build/bench/text"), help="for the files")
    parser.add_argument("--edges", type=int, default=20_000_000)
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3, help="0 only writes the files")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cpus])
    folder = args.work / str(args.edges)
    folder.mkdir(parents=True, exist_ok=True)

    print(f"{args.edges:,} edges, {args.cpus} CPUs, pandas {pd.__version__}; median seconds")
    for case in args.cases:
        name, columns_of, options = CASES[case]
        path = folder / name
        if not path.exists():
            write_edges(path, columns_of, args.edges)
        ours, theirs = [], []
        for _ in range(args.runs):
            theirs.append(time_pandas(path, args.edges))
            ours.append(time_perch(args.perch, path, options, args.edges))
        if ours:
            ratio = statistics.median(theirs) / statistics.median(ours)
            print(
                f"{case:9} perch {summary(ours)}  pandas {summary(theirs)}  {ratio:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
