"""The measurements. Each task returns the figures for its line of JSON."""

from __future__ import annotations

import multiprocessing
import os
import threading
import time
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median
from typing import Any

import torch
from torch import Tensor

from peer_base import Batch, Model, Peer

Figures = dict[str, Any]

WARM_UP_BATCHES = 4
LEARNING_RATE = 0.003


def cpu_seconds() -> float:
    """User and system time of this process and its running workers."""
    ticks = 0
    for child in multiprocessing.active_children():
        fields = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()
        ticks += int(fields[11]) + int(fields[12])
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def measure(step: Callable[[], object], warm_up: int, count: int) -> Figures:
    """Mean wall and CPU seconds of one call, after some calls that are not counted."""
    for _ in range(warm_up):
        step()
    cpu_start, marks = cpu_seconds(), [time.perf_counter()]
    for _ in range(count):
        step()
        marks.append(time.perf_counter())
    return {
        "seconds": (marks[-1] - marks[0]) / count,
        "cpu_seconds": (cpu_seconds() - cpu_start) / count,
        "median_seconds": median(b - a for a, b in zip(marks, marks[1:])),
    }


def pool_batches(peer: Peer, seeds: Tensor, args: Namespace, features: bool) -> Iterator[Batch]:
    """One batch per Python thread; the libraries release the GIL inside their operators."""
    seats = [(peer.sampler(), cpu) for cpu in islice(cycle(args.cpus), args.threads)]
    local = threading.local()

    def start() -> None:
        peer.use_threads(1)
        local.sample, cpu = seats.pop()
        os.sched_setaffinity(0, {cpu})

    def make(part: Tensor) -> Batch:
        batch = local.sample(part)
        if features:
            batch.x, batch.y = peer.gather(batch.nodes), peer.files.y[part]
        return batch

    pending: deque[Future[Batch]] = deque()
    with ThreadPoolExecutor(args.threads, initializer=start) as pool:
        for part in seeds.split(args.batch_size):
            pending.append(pool.submit(make, part))
            if len(pending) > args.threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def open_batches(peer: Peer, args: Namespace, features: bool) -> tuple[Iterator[Batch], float]:
    """Return a stream of full batches, and the seconds from the files to its first batch."""
    start = time.perf_counter()
    train = peer.files.train_idx
    usable = len(train) // args.batch_size * args.batch_size
    if usable == 0:
        raise SystemExit("--batch-size is larger than the training set")
    # Some to spare, so that batches made ahead of time are still being made when timing ends.
    needed = (args.batches + WARM_UP_BATCHES + 4 * args.threads) * args.batch_size
    epochs = range(needed // usable + 1)
    seeds = torch.cat([train[torch.randperm(len(train))[:usable]] for _ in epochs])
    if features:
        peer.gather(train[:1])  # read the table now, once, and not from several threads
    if args.mode == "pool":
        batches = pool_batches(peer, seeds, args, features)
    else:
        workers = args.threads if args.mode == "workers" else 0
        batches = iter(peer.loader(seeds, args.batch_size, workers, features))
    next(batches)
    for worker, cpu in zip(multiprocessing.active_children(), cycle(args.cpus)):
        os.sched_setaffinity(worker.pid, {cpu})
    return batches, time.perf_counter() - start


def drain(peer: Peer, args: Namespace, features: bool) -> Figures:
    batches, startup = open_batches(peer, args, features)
    nodes: list[int] = []
    edges: list[list[int]] = []

    def step() -> None:
        batch = next(batches)
        nodes.append(batch.node_count)
        edges.append(batch.hop_edges)

    figures = measure(step, WARM_UP_BATCHES, args.batches)
    hop_edges = [round(mean(hop)) for hop in zip(*edges[WARM_UP_BATCHES:])]
    return figures | {
        "batches_per_second": 1 / figures["seconds"],
        "edges_per_second": sum(hop_edges) / figures["seconds"],
        "mean_edges": sum(hop_edges),
        "mean_edges_per_hop": hop_edges,
        "mean_nodes": round(mean(nodes[WARM_UP_BATCHES:])),
        "startup_seconds": startup,
    }


def sample(peer: Peer, args: Namespace) -> Figures:
    return drain(peer, args, features=False)


def load(peer: Peer, args: Namespace) -> Figures:
    return drain(peer, args, features=True)


def gather(peer: Peer, args: Namespace) -> Figures:
    batches, startup = open_batches(peer, args, features=False)
    id_lists = [batch.nodes.clone() for batch in islice(batches, args.batches)]
    del batches
    peer.use_threads(args.threads)
    stream = cycle(id_lists)
    figures = measure(lambda: peer.gather(next(stream)), WARM_UP_BATCHES, args.batches)
    rows = mean(map(len, id_lists))
    row_bytes = peer.files.width * peer.files.x.element_size()
    return figures | {
        "gb_per_second": rows * row_bytes / figures["seconds"] / 1e9,
        "mean_nodes": round(rows),
        "startup_seconds": startup,
    }


def fit(model: Model, loss_of: Callable[[], Tensor], warm_up: int, count: int) -> Figures:
    """Time whole training steps: forward, backward and Adam."""
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    losses: list[float] = []

    def step() -> None:
        optimiser.zero_grad()
        loss = loss_of()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())

    return measure(step, warm_up, count) | {"first_loss": losses[0], "last_loss": losses[-1]}


def train(peer: Peer, args: Namespace) -> Figures:
    batches, startup = open_batches(peer, args, features=True)
    model = peer.batch_model()

    def loss_of() -> Tensor:
        batch = next(batches)
        return torch.nn.functional.cross_entropy(model(batch.structure, batch.x), batch.y)

    return fit(model, loss_of, WARM_UP_BATCHES, args.batches) | {"startup_seconds": startup}
