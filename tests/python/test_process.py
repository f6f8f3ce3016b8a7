"""Signals, threads, fork and leaks."""

import contextlib
import gc
import os
import signal
import threading
import time

import numpy as np
import psutil
import pytest
import torch
from torch.utils.data import DataLoader
from torch_geometric.data import Data

import perch
import perch.pyg
from support import random_edges, rows_of, table_in


def press_ctrl_c_in(seconds):
    """From a Python thread, which can run only if the GIL is free."""
    threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()


@contextlib.contextmanager
def interrupted_after_work(seconds):
    """By the process's CPU time, so that a busy machine cannot make it late."""
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, seconds)
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def test_ctrl_c_stops_a_policy_that_never_ends(folder, tmp_path):
    (tmp_path / "slow.lua").write_text("return function() while true do end end")
    with pytest.raises(KeyboardInterrupt) as caught:
        press_ctrl_c_in(0.05)
        perch.Runtime(folder, policy=tmp_path / "slow.lua")
    assert caught.value.__context__ is None  # not after the policy's own time limit


def test_ctrl_c_stops_the_sorting_of_edges_and_leaves_the_dataset_as_it_was():
    dataset, edges = perch.Dataset(), random_edges(1 << 20, 1 << 23)
    dataset.add_nodes(1 << 20)
    with interrupted_after_work(0.01):
        dataset.add_edges(edges)
    assert dataset.edge_types == []


def slow_loader():
    dataset = perch.Dataset.from_edges(random_edges(1 << 16, 1 << 20), 1 << 16)
    rules = {
        "fanout": [-1] * 4,
        "expand": "all",
        "batch_size": 1 << 16,
        "subgraph": "bidirectional",
    }
    return perch.Runtime(dataset, threads=1, loader=rules).loader()


def test_ctrl_c_and_timeouts_end_a_wait_and_lose_no_batch():
    loader = slow_loader()
    with pytest.raises(TimeoutError):
        loader.take(timeout=0)
    with interrupted_after_work(0.001):
        next(loader)
    assert loader.take().key.batch == 0


def in_a_child(work):
    child = os.fork()
    if child == 0:
        status = 1
        try:
            signal.alarm(60)
            work()
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_is_refused_at_once_keeps_its_batches_and_can_open_its_own(folder):
    runtime = perch.Runtime(folder, loader={"fanout": [2], "batch_size": 10})
    loader = runtime.loader()
    held = next(loader).numpy()

    def work():
        for use in (
            lambda: next(loader),
            lambda: runtime.sample([1]),
            lambda: runtime.gather("x", [1]),
            runtime.loader,
        ):
            with pytest.raises(perch.ForkedError, match="open another"):
                use()
        assert np.array_equal(held["x"], table_in(folder, "x")[held["n_id"]])
        assert np.array_equal(perch.Runtime(runtime.dataset).gather("x", held["n_id"]), held["x"])
        held.clear()
        loader.close()
        runtime.close()

    in_a_child(work)
    assert sum(1 for _ in loader) == loader.batches_per_epoch - 1


class Rows(torch.utils.data.Dataset):
    def __init__(self, x):
        self.x, self.feature = x, perch.Feature(x)

    def __len__(self):
        return len(self.x)

    def __getitem__(self, row):
        return self.feature[row]


def reopen(_):
    rows = torch.utils.data.get_worker_info().dataset
    rows.feature = perch.Feature(rows.x)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_dataloader_workers_fail_at_once_unless_they_open_their_own():
    rows = Rows(torch.randn(20, 3))
    options = {"batch_size": 5, "num_workers": 2, "timeout": 60, "multiprocessing_context": "fork"}
    with pytest.raises(perch.ForkedError, match="before fork"):
        list(DataLoader(rows, **options))
    assert torch.equal(torch.cat(list(DataLoader(rows, worker_init_fn=reopen, **options))), rows.x)
    assert torch.equal(rows[3], rows.x[3])


def threads():
    return set(os.listdir("/proc/self/task"))


def assert_threads_end(but_for):
    """A thread that has been joined is listed for a moment more."""
    deadline = time.monotonic() + 30
    while threads() - but_for:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def resources():
    gc.collect()
    process = psutil.Process()
    return process.num_fds(), len(gc.get_objects()), process.memory_info().rss


def assert_flat(work, times):
    for _ in range(times // 10):
        work()
    before, (descriptors, objects, resident) = threads(), resources()
    for _ in range(times):
        work()
    after = resources()
    assert after[0] <= descriptors
    assert_threads_end(but_for=before)
    assert after[1] - objects < times // 4
    assert after[2] - resident < 2 << 20


def test_opening_and_closing_200_times_leaks_nothing():
    edges = random_edges(1000, 8000)

    def work():
        x = rows_of(1000, 64)
        data = Data(x=torch.from_numpy(x), edge_index=torch.from_numpy(edges))
        next(iter(perch.pyg.NeighborLoader(data, [3, 3], batch_size=100, policy="host")))

    assert_flat(work, 200)


def test_requests_and_their_failures_leak_nothing(folder):
    runtime = perch.Runtime(folder, loader={"fanout": [2]})

    def work():
        batch = runtime.sample([1], fanout=[3])
        batch.torch(), batch.cpu().key, np.asarray(batch["x"]), batch["x"].__dlpack__()
        try:
            runtime.sample([-1])
        except perch.RangeError:
            pass

    assert_flat(work, 20_000)


def test_dropping_a_loader_stops_its_threads_without_the_garbage_collector():
    data = Data(edge_index=torch.from_numpy(random_edges(100, 900)), num_nodes=100)
    before = threads()
    gc.disable()
    try:
        for _ in perch.pyg.NeighborLoader(data, [2], num_workers=2):
            assert threads() - before
            break
        assert_threads_end(but_for=before)
    finally:
        gc.enable()
