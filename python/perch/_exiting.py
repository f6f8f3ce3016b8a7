"""Runtimes with a group that are still open when the program ends.

Their peers must hear whether it failed, but Python tells an exit handler nothing of `sys.exit(1)`.
So unless an exception shows, they go on serving until the process has its exit status.
"""

from __future__ import annotations

import functools
import multiprocessing.util
import os
import sys
from typing import NoReturn, Protocol

from perch import _native
from perch._closing import is_failure


class _Runtime(Protocol):
    _process: int

    def close(self, error: BaseException | None = None) -> None: ...
    def _stop(self) -> _native.Handle: ...


_open: list[_Runtime] = []  # the newest first, in which order every rank closes them


@functools.cache
def _register(process: int) -> None:
    """Unlike atexit, this also runs in multiprocessing's children."""
    multiprocessing.util.Finalize(None, _on_exit, exitpriority=0)


def close_at_exit(runtime: _Runtime) -> None:
    _register(os.getpid())
    _open.insert(0, runtime)


def forget(runtime: _Runtime) -> None:
    _open.remove(runtime)


def _still_open() -> list[_Runtime]:
    return [runtime for runtime in _open if runtime._process == os.getpid()]


def _on_exit() -> None:
    uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    error = sys.exc_info()[1] or uncaught
    if is_failure(error):
        for runtime in _still_open():
            runtime.close(error)
    elif handles := tuple(runtime._stop() for runtime in _still_open()):
        _leave_with_status(handles)


def _leave_with_status(handles: tuple[_native.Handle, ...]) -> None:
    _native.leave_at_exit(handles)
    exit_at_once = os._exit

    def leave_and_exit(status: int) -> NoReturn:
        _native.leave_with_status(handles, status)
        exit_at_once(status)

    os._exit = leave_and_exit  # a forked child of multiprocessing ends so, without C's handlers
