import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"}


def run(*command, env=None, check=True, timeout=240, **options):
    done = subprocess.run(
        [str(word) for word in command],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def python(*arguments, **options):
    return run(sys.executable, "-B", *arguments, **options)


def torchrun(*arguments, **options):
    """Two ranks, which stay on loopback."""
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    launch = "-m", "torch.distributed.run", "--nproc-per-node=2", *meeting
    return python(*launch, *arguments, env=LOOPBACK, **options)


def perch_json(*arguments):
    return json.loads(python("-m", "perch", *arguments, "--json").stdout)


def random_edges(nodes, edges, seed=0):
    return np.random.default_rng(seed).integers(0, nodes, (2, edges))


def rows_of(count, width, dtype=np.float32):
    return np.arange(count * width).reshape(count, width).astype(dtype)


def table_in(folder, name):
    return np.load(folder / "node" / "tables" / f"{name}.npy")
