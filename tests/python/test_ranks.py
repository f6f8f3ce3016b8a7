"""Ranks that join through torch.distributed. Starting them is slow, so one launch does most."""

import multiprocessing
import os
import re
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch.distributed as dist

import perch
from support import HERE, LOOPBACK, python, torchrun


def test_two_ranks_under_torchrun(folder, parts):
    script = HERE / "on_ranks.py"
    done = torchrun(script, folder, parts)
    steps = re.findall(r"^def (\w+)", script.read_text(), re.MULTILINE)
    assert Counter(done.stdout.split()) == dict.fromkeys(steps, 2)
    assert "Traceback" not in done.stderr


def test_a_group_needs_torch_distributed():
    with pytest.raises(perch.InvalidError, match="init_process_group"):
        perch.Group()


def exit_codes(tmp_path, *bodies):
    """Forks a rank for each body, as torch.multiprocessing would."""

    def main(rank):
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        meeting = (tmp_path / "meeting").as_uri()
        dist.init_process_group("gloo", meeting, rank=rank, world_size=len(bodies))
        bodies[rank](perch.Group())

    context = multiprocessing.get_context("fork")
    ranks = [context.Process(target=main, args=(rank,)) for rank in range(len(bodies))]
    try:
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join(60)
        return [rank.exitcode for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


def raise_an_error():
    raise KeyError("out of ideas")


@pytest.mark.parametrize(
    "end, code, message",
    [
        (raise_an_error, 1, "rank 1 gave up: .*out of ideas"),
        (lambda: sys.exit(3), 3, r"rank 1 gave up: (SystemExit\(3\)|it exited with status 3)"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), -signal.SIGKILL, "rank 1 has died"),
    ],
)
def test_a_rank_that_ends_badly_fails_the_other(end, code, message, parts, tmp_path):
    def survivor(group):
        runtime = perch.Runtime(parts, group=group)
        dist.barrier()
        with pytest.raises(perch.PeerError, match=message):
            runtime.close()

    def victim(group):
        perch.Runtime(parts, group=group)
        dist.barrier()
        end()

    assert exit_codes(tmp_path, survivor, victim) == [0, code]


def test_a_failing_exit_shows_through_a_finally_and_a_normal_one_does_not(parts, tmp_path):
    def opened(group):
        runtime = perch.Runtime(parts, group=group)
        dist.barrier()
        return runtime

    def survivor(group):
        opened(group).close()
        runtime = opened(group)
        with pytest.raises(perch.PeerError, match=r"SystemExit\(1\)"):
            runtime.close()

    def quitter(group):
        for status in 0, 1:
            runtime = opened(group)
            with pytest.raises(SystemExit):
                try:
                    sys.exit(status)
                finally:
                    runtime.close()

    assert exit_codes(tmp_path, survivor, quitter) == [0, 0]


def test_a_forked_rank_that_ends_well_does_not_fail_the_other(parts, tmp_path):
    def closer(group):
        perch.Runtime(parts, group=group).close()

    assert exit_codes(tmp_path, closer, lambda group: perch.Runtime(parts, group=group)) == [0, 0]


@pytest.mark.parametrize("status, heard", [(0, "1\n"), (1, "it exited with status 1")])
def test_the_status_of_a_program_that_exits_reaches_its_peers(status, heard, tmp_path):
    def start(rank):
        return python(HERE / "exiting_rank.py", rank, tmp_path, status, env=LOOPBACK, check=False)

    with ThreadPoolExecutor(2) as pool:
        survivor, quitter = pool.map(start, range(2))
    assert (survivor.returncode, quitter.returncode) == (0, status), (
        survivor.stderr + quitter.stderr
    )
    assert survivor.stdout.endswith(heard + "\n") if status else survivor.stdout == heard


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_the_wait_for_a_rank_that_never_opens_ends(is_interrupted, parts, tmp_path):
    def waiter(group):
        with pytest.raises(KeyboardInterrupt if is_interrupted else perch.PeerError):
            if is_interrupted:
                threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            perch.Runtime(parts, group=group, cluster={"timeout": 600 if is_interrupted else 0.2})
        (tmp_path / "done").touch()

    def idler(_):
        while not (tmp_path / "done").exists():
            time.sleep(0.02)

    assert exit_codes(tmp_path, waiter, idler) == [0, 0]
