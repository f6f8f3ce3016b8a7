"""The arrays that a wrapped dataset reads, and keeping their memory from being freed meanwhile.

A reference keeps a tensor, but not its memory: `resize_` and `share_memory_` replace that in place.
The first is forbidden, as PyTorch forbids it for memory that NumPy has borrowed. The second happens
whenever a tensor is sent to another process, so it is allowed, once the readers have stopped.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from perch import _native
from perch._closing import Closing
from perch._views import DenseLike, View, is_tensor, view_of
from perch.errors import InvalidError, OutOfMemoryError

if TYPE_CHECKING:
    from torch import Tensor

_SHARING = "_share_fd_cpu_", "_share_filename_cpu_"  # every way of sharing ends in one of these
_SMALL_COPY = 1 << 30  # bytes, below which asking about the host takes longer than it is worth
_moving = threading.RLock()  # held while a storage moves, or its address is taken


class _SharingGuard:
    """Intercepts the sharing of one storage, for as long as any dataset borrows from it."""

    def __init__(self, storage: Any) -> None:
        self.borrowers: weakref.WeakKeyDictionary[BorrowedArrays, str] = weakref.WeakKeyDictionary()
        torch = sys.modules["torch"]
        torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage).numpy()  # forbids resizing
        for method in _SHARING:
            setattr(storage, method, functools.partial(_share, storage, method))
        weakref.finalize(self, _remove_guard, storage)


_guards: weakref.WeakValueDictionary[int, _SharingGuard] = weakref.WeakValueDictionary()


def _remove_guard(storage: Any) -> None:
    if id(storage) not in _guards:
        for method in _SHARING:
            vars(storage).pop(method, None)


def _share(storage: Any, method: str, *arguments: object) -> Any:
    with _moving:
        guard = _guards.get(id(storage))
        if guard is not None and not storage.is_shared():
            for borrowed, name in list(guard.borrowers.items()):
                borrowed.stop_reading(name)
        return getattr(type(storage), method)(storage, *arguments)


def _is_constant(array: object) -> bool:
    """Whether it is NumPy's, and neither it nor what it is a view of can be written to."""
    if not isinstance(array, np.ndarray) or array.flags.writeable:
        return False
    if array.base is None or isinstance(array.base, np.ndarray):
        return array.base is None or _is_constant(array.base)
    try:
        return memoryview(array.base).readonly
    except TypeError:
        return False


def _check_room_for_copy(array: object, name: str) -> None:
    """Linux would grant the memory, and kill the process as the copy filled it."""
    is_on_host = isinstance(array, np.ndarray) or (is_tensor(array) and array.is_cpu)
    needed: int = getattr(array, "nbytes", 0) if is_on_host else 0
    if needed > _SMALL_COPY and needed > (free := _native.topo()["free_bytes"]):
        raise OutOfMemoryError(
            f"a copy of {name} needs {needed / 2**30:.1f} GiB, but {free / 2**30:.1f} GiB is free; "
            "pass borrow=True to read it where it is, and then do not edit it"
        )


class BorrowedArrays:
    """What one dataset reads. Any call that may read it runs inside `with`."""

    def __init__(self) -> None:
        self.loaders: weakref.WeakSet[Closing] = weakref.WeakSet()  # whose threads read at any time
        self.servers: weakref.WeakSet[Closing] = weakref.WeakSet()  # likewise, for other ranks
        self.moved: str | None = None  # the name of a tensor whose memory is gone
        self._views: list[View] = []
        self._guards: list[_SharingGuard] = []
        self._calls: list[int] = []  # the process of each, since a fork inherits no thread

    def keep(self, array: DenseLike, name: str, *, borrow: bool) -> View:
        """The array where it is, if it is contiguous, and is constant or to be borrowed."""
        copy = not (borrow or _is_constant(array))
        if copy:
            _check_room_for_copy(array, name)
        with _moving:
            view = view_of(array, name, copy=copy)
            if is_tensor(array) and array.is_cpu and view.address == array.data_ptr() != 0:
                self._guard(array, name)
        self._views.append(view)
        return view

    def _guard(self, tensor: Tensor, name: str) -> None:
        storage = tensor.untyped_storage()
        if (tensor.storage_offset() + tensor.numel()) * tensor.element_size() > storage.nbytes():
            raise InvalidError(f"{name} is larger than its memory, as after a resize_ that failed")
        guard = _guards[id(storage)] = _guards.get(id(storage)) or _SharingGuard(storage)
        guard.borrowers[self] = name
        self._guards.append(guard)

    def stop_reading(self, name: str) -> None:
        """Returns once nothing reads the arrays, or ever will again."""
        if self.servers:
            raise InvalidError(
                f"other ranks may be reading the tensor {name!r}, which sharing would free; share "
                "it before perch borrows it, or after closing"
            )
        self.moved = name
        while os.getpid() in self._calls:
            time.sleep(0.001)
        for loader in list(self.loaders):
            loader.close()

    @contextlib.contextmanager
    def stopping(self) -> Iterator[None]:
        """As `with`, for the closing of a loader, which may follow a move."""
        self._calls.append(os.getpid())
        try:
            yield
        finally:
            self.__exit__()

    def __enter__(self) -> None:
        self._calls.append(os.getpid())
        if self.moved is not None:
            self.__exit__()
            raise InvalidError(
                f"the tensor {self.moved!r} has moved since perch borrowed it, as by "
                "share_memory_() or by being sent to another process; do that first, or wrap "
                "it again"
            )

    def __exit__(self, *_: object) -> None:
        self._calls.remove(os.getpid())
