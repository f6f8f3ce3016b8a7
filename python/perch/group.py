"""Ranks that join through torch.distributed."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from perch import _native
from perch._views import DTYPES
from perch.errors import Error, InvalidError, PeerError

if TYPE_CHECKING:
    from torch.distributed import ProcessGroup, Work

_Outcome: TypeAlias = tuple[int, str] | None  # a failure's status and message

_SHORTEST_SLEEP, _LONGEST_SLEEP = 2e-5, 5e-3


class Group:
    """Gives perch the collectives of a process group, by default that of all ranks.

    They run on the CPU, so beside a group that has only NCCL this makes one with Gloo, and its
    ranks must then make their Groups together.
    """

    def __init__(self, process_group: ProcessGroup | None = None) -> None:
        import torch.distributed as dist

        if not dist.is_initialized():
            raise InvalidError("call torch.distributed.init_process_group before perch.Group")
        self.rank: int = dist.get_rank(process_group)
        self.ranks: int = dist.get_world_size(process_group)
        if self.rank < 0:
            raise InvalidError("this process is not in the process group")
        if "cpu:" not in dist.get_backend_config(process_group):
            process_group = dist.new_group(
                process_group and dist.get_process_group_ranks(process_group),
                backend="gloo",
                use_local_synchronization=process_group is not None,
            )
        self._process_group = process_group
        self._failure: _Outcome = None

    def _sum(self, count: int) -> int:
        """A collective, for sizes that must be known before there is a runtime."""
        import torch

        total = torch.tensor([count])
        self._await(torch.distributed.all_reduce(total, group=self._process_group, async_op=True))
        return int(total)

    @staticmethod
    def _await(work: Work, patience: _native.Handle | None = None) -> None:
        """Polls, so that Ctrl-C and perch's watch on the peers can both end the wait."""
        pause = _SHORTEST_SLEEP
        while not work.is_completed():
            if patience is not None:
                _native.check_patience(patience)
            time.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_SLEEP)
        work.wait()

    def _run(self, start: Callable[[], Work], patience: _native.Handle) -> _Outcome:
        """A collective that was given up leaves the ranks out of step, so none may follow it."""
        if self._failure is None:
            self._failure = PeerError.status, "an earlier collective of this group was interrupted"
            try:
                self._await(start(), patience)
                self._failure = None
            except Error as error:
                self._failure = error.status, str(error)
            except RuntimeError as error:
                self._failure = PeerError.status, f"torch.distributed failed: {error}"
        return self._failure

    # The native module calls these two. They work on copies, since a collective that was given up
    # may go on writing.

    def _gather(self, mine: memoryview, out: memoryview, patience: _native.Handle) -> _Outcome:
        import torch

        own = torch.from_numpy(np.frombuffer(mine, np.uint8).copy())
        everyones = own.new_empty(self.ranks, len(own))
        outcome = self._run(
            lambda: torch.distributed.all_gather(
                list(everyones), own, self._process_group, async_op=True
            ),
            patience,
        )
        if outcome is None:
            np.frombuffer(out, np.uint8)[:] = everyones.numpy().ravel()
        return outcome

    def _reduce(
        self, memory: memoryview, dtype: int, is_max: int, patience: _native.Handle
    ) -> _Outcome:
        import torch

        values = np.frombuffer(memory, DTYPES[dtype])
        own = torch.from_numpy(values.copy())
        how = torch.distributed.ReduceOp.MAX if is_max else torch.distributed.ReduceOp.SUM
        outcome = self._run(
            lambda: torch.distributed.all_reduce(own, how, self._process_group, async_op=True),
            patience,
        )
        if outcome is None:
            values[:] = own.numpy()
        return outcome
