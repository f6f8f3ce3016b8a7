"""A job made real: its policy has run and its rows are in place."""

from __future__ import annotations

import enum
import json
import os
import sys
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from perch import _exiting, _native
from perch._closing import Closing, HandleOwner, failing_exit
from perch._requests import Request, RequestBuilder, RequestOptions
from perch._views import (
    CPU,
    DTYPES,
    Dense,
    DenseLike,
    Device,
    current_stream,
    device_name,
    ids_of,
    is_tensor,
    numpy_dtype,
    view_of,
)
from perch.batch import Batch
from perch.dataset import Dataset, Path
from perch.errors import InvalidError, PeerError
from perch.group import Group
from perch.loader import Loader

if TYPE_CHECKING:
    from torch import Tensor

# After a rank has failed, a request of its may still be reading the arrays that a runtime borrowed.
_kept_for_good: list[Dataset] = []


class _Default(enum.Enum):
    """For an argument whose None has a meaning of its own."""

    NOT_GIVEN = enum.auto()


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic) or is_tensor(value):
        return value.tolist()
    if type(value).__name__ == "device":
        return str(value)
    raise InvalidError(f"a setting cannot be a {type(value).__name__}")


def _make_job(source: Dataset | Path, settings: Mapping[str, Any]) -> _native.Handle:
    job = _native.job_create()
    if not isinstance(source, Dataset):
        _native.job_read(job, os.fsencode(source))
    elif "dataset" in settings:
        raise InvalidError("both a Dataset and the setting 'dataset' were given")
    for key, value in settings.items():
        _native.job_set(job, key, json.dumps(value, ensure_ascii=False, default=_plain))
    return job


class Runtime(HandleOwner):
    """Opens a Dataset, a dataset's folder or a job file. `settings` are a job's keys:

        Runtime("products", policy="host", loader={"fanout": [10, 5]})

    Any number of threads may share it. With a `group`, opening and closing are collectives, and it
    stays open until `close` or the end of the process. Otherwise dropping it closes it.
    """

    _noun = "runtime"

    def __init__(
        self, source: Dataset | Path, *, group: Group | None = None, **settings: Any
    ) -> None:
        job = _make_job(source, settings)
        if group is not None:
            _native.job_set_group(job, group, group.rank, group.ranks)
        self.group = group
        self.dataset = source if isinstance(source, Dataset) else Dataset._of_job(job)
        self.settings: dict[str, Any] = _native.report(job)
        self._borrowed = self.dataset._borrowed
        with self._borrowed:
            handle = _native.runtime_open(job, self.dataset._handle, group)
        self._open_handle = handle
        self._process = os.getpid()
        self._gpus = _native.runtime_gpus(handle)
        self._is_typed = self.dataset._is_typed
        edge_types = [name for _, name, _ in self.dataset.edge_types]
        self._requests = RequestBuilder(int(self.settings["seed"]), edge_types)
        self._tables: dict[str, tuple[str, tuple[int, ...]]] = {}
        self._users: weakref.WeakSet[Closing] = weakref.WeakSet()
        if group is not None:
            _exiting.close_at_exit(self)
        if group is not None and self.dataset._has_ranges:
            self._borrowed.servers.add(self)

    @property
    def devices(self) -> list[str]:
        """Where the job's batches go: the CPU, or one or more GPUs."""
        return [device_name(gpu) for gpu in self._gpus]

    def _gpu(self, device: Device | None) -> int:
        if device is None:
            return self._gpus[0]
        kind, _, index = str(device).partition(":")
        if kind == "cpu":
            return CPU
        if kind != "cuda" or not (index or "0").isdigit():
            raise InvalidError(f"a device is 'cpu', 'cuda' or 'cuda:N', not {str(device)!r}")
        return int(index) if index else max(self._gpus[0], 0)

    def sample(
        self,
        roots: DenseLike | None = None,
        *,
        device: Device | None = None,
        **options: Unpack[RequestOptions],
    ) -> Batch:
        """Makes one batch on the calling thread, by default for the first of `devices`."""
        return self._sample(self._requests.build(roots, **options), self._gpu(device))

    def _sample(self, request: Request, gpu: int) -> Batch:
        with self._borrowed:
            return Batch(_native.sample(self._handle, request, gpu), self._is_typed)

    @overload
    def gather(self, table: str, ids: Tensor) -> Tensor: ...
    @overload
    def gather(self, table: str, ids: NDArray[Any] | Sequence[int]) -> NDArray[Any]: ...
    def gather(self, table: str, ids: DenseLike) -> Dense:
        """Rows of one of the job's tables: a tensor on the same device if `ids` is a tensor."""
        if table not in self._tables:
            self._tables[table] = self.dataset.table(table)
        dtype, shape = self._tables[table]
        if is_tensor(ids) and ids.is_cuda:
            wanted = view_of(ids.long() if "int" in str(ids.dtype) else ids, "ids")
        else:
            wanted = view_of(ids_of(ids, "ids"), "ids")
        shape = (wanted.rows, *shape[1:])
        rows: Dense
        if is_tensor(ids):
            rows = ids.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
        else:
            rows = np.empty(shape, numpy_dtype(DTYPES.index(dtype)))
        out = view_of(rows, table)
        with self._borrowed:
            _native.gather(self._handle, table, wanted, out, current_stream(wanted.gpu))
        return rows

    def _loader(self, *options: Any) -> Loader:
        with self._borrowed:
            handle = _native.loader_open(self._handle, *options)
            loader = Loader(handle, self._borrowed, self._requests, self._is_typed)
        self._users.add(loader)
        return loader

    def loader(
        self,
        *,
        epochs: int | None | _Default = _Default.NOT_GIVEN,
        batches: int | None = None,
        start: tuple[int, int] = (0, 0),
        rank: tuple[int, int] | None = None,
        device: Device | None = None,
        tables: bool = True,
    ) -> Loader:
        """The job's own batches from `start`, an epoch and a batch number, until either limit.

        Without `epochs` it ends with that epoch, unless `batches` takes it further. None is no
        limit. A `start` just past this rank's last batch of an epoch goes on with the next epoch.
        `rank=(i, n)` takes every n-th from the i-th. By default those are the group's.
        """
        if epochs is _Default.NOT_GIVEN:
            epochs = 1 if batches is None else None
        if epochs == 0 or batches == 0 or (rank is not None and rank[1] == 0):
            raise InvalidError("epochs, batches and ranks must be positive; None is no limit")
        gpu = None if device is None else self._gpu(device)
        index, ranks = rank or (0, 0)
        return self._loader(start, epochs or 0, batches or 0, index, ranks, gpu, tables, False)

    def on_request(self, *, device: Device | None = None) -> Loader:
        """A loader of the batches that are asked for with `Loader.submit`."""
        return self._loader((0, 0), 0, 0, 0, 0, self._gpu(device), True, True)

    def report(self) -> dict[str, Any]:
        """The plan, and the bytes that `sample` and `gather` have read from each memory."""
        return _native.report(self._handle)

    def close(self, error: BaseException | None = None) -> None:
        """Batches stay valid. With a group it also closes the loaders, and serves on until every
        rank has come here; or, given an `error`, makes the other ranks fail with that."""
        if self._open_handle is None or self.group is None or self._process != os.getpid():
            self._open_handle = None
            return
        error = error or failing_exit()
        if error is not None:
            _native.abandon(self._handle, repr(error).encode(errors="replace"))
        try:
            _native.leave(self._stop())
        except PeerError:
            _kept_for_good.append(self.dataset)
            if error is None:
                raise
        else:
            self._borrowed.servers.discard(self)

    def _stop(self) -> _native.Handle:
        """Ends this rank's own use of a runtime with a group, which still serves the others."""
        handle, self._open_handle = self._handle, None
        _exiting.forget(self)
        for user in list(self._users):
            user.close()
        return handle


class RuntimeOwner(Closing):
    """What has a runtime of its own, and closes with it."""

    runtime: Runtime

    def close(self, error: BaseException | None = None) -> None:
        self.runtime.close(error)
