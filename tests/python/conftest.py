"""Run with PYTHONPATH=build/python, or with the package installed."""

import os
import signal

# Tests see no GPU unless they start a process that does, and leave no cache behind.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
os.environ["PERCH_CACHE"] = ""
os.environ["OMP_NUM_THREADS"] = "1"
# A shell starts background jobs with Ctrl-C ignored, which their children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

import pytest  # noqa: E402
import torch  # noqa: E402

from support import perch_json  # noqa: E402


@pytest.fixture(autouse=True)
def same_draws_every_run():
    torch.manual_seed(0)


@pytest.fixture
def without_pci(monkeypatch):
    """Most of the time that a small job takes to open goes on hwloc's scan of the bus."""
    monkeypatch.setenv("HWLOC_PLUGINS_PATH", "/nonexistent")
    monkeypatch.setenv("HWLOC_COMPONENTS", "-linux:pci")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A generated dataset."""
    path = tmp_path_factory.mktemp("datasets") / "graph"
    perch_json("generate", "--nodes", 2000, "--edges", 30000, "--features", 16, "-o", path)
    return path


@pytest.fixture(scope="session")
def parts(folder):
    path = folder.with_name("parts")
    perch_json("partition", folder, "--parts", 2, "--method", "stream", "-o", path)
    return path
