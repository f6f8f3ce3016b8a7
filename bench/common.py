"""What the benchmarks share: running programs that report in JSON, and printing tables."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

Figures = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
PEERS_FOLDER = ROOT / "bench" / "peers"
SHARED_DATA = ROOT.parent / "shared" / "data"
PEER_NAMES = {"dgl": "DGL", "graphbolt": "GraphBolt", "pyg": "PyG", "torch": "PyTorch"}
MIB = 2**20
GIB = 2**30


def run_json(
    *command: object, environment: Mapping[str, str] | None = None, log: IO[str] | None = None
) -> Figures:
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    if log:
        print(done.stdout.strip(), file=log, flush=True)
    return json.loads(done.stdout)


def set_flags(settings: Iterable[str]) -> list[str]:
    return [f"--set={setting}" for setting in settings]


def count_reads(sample_into: Callable[[str], Figures], counts: Any, scratch: Path) -> int:
    """Adds 1 to `counts` for each row that a saved batch reads. Returns the number of batches."""
    import numpy as np  # the benchmarks that only run programs do without it

    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        digests = sample_into(folder)["digests"]
        for batch in Path(folder).iterdir():
            counts[np.load(batch)["n_id"]] += 1
    return len(digests)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def each_round(count: int) -> Iterator[int]:
    for number in range(count):
        progress(f"round {number + 1} of {count}")
        yield number


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms"


def mebibytes(size: float) -> str:
    return f"{size / MIB:,.0f} MiB"


def range_text(values: list[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


def goal_text(goal: str, met: bool) -> str:
    return goal if met else f"{goal}, missed"


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_heading(*columns: str) -> None:
    print_row(*columns)
    print("|---" * len(columns) + "|", flush=True)
