"""Batches made ahead on the library's threads."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from typing import Any, Unpack

from perch import _native
from perch._borrowing import BorrowedArrays
from perch._closing import HandleOwner
from perch._requests import Request, RequestBuilder, RequestOptions
from perch._views import DenseLike
from perch.batch import Batch
from perch.errors import InvalidError

_SECONDS_BETWEEN_SIGNALS = 0.05


class Loader(HandleOwner, Iterator[Batch]):
    """An iterator of batches, in order, from `Runtime.loader` or `Runtime.on_request`."""

    _noun = "loader"

    def __init__(
        self,
        handle: _native.Handle,
        borrowed: BorrowedArrays,
        requests: RequestBuilder,
        is_typed: bool,
    ) -> None:
        self._open_handle = handle
        self._borrowed, self._requests, self._is_typed = borrowed, requests, is_typed
        self._taking = threading.Lock()
        borrowed.loaders.add(self)

    @property
    def batches_per_epoch(self) -> int:
        """Over all ranks."""
        with self._borrowed:
            return _native.loader_batches_per_epoch(self._handle)

    def submit(self, roots: DenseLike | None = None, **options: Unpack[RequestOptions]) -> None:
        """Asks a loader from `on_request` for the batch that `Runtime.sample` would make."""
        self._submit(self._requests.build(roots, **options))

    def _submit(self, request: Request) -> None:
        with self._borrowed:
            _native.loader_submit(self._handle, request)

    def take(self, timeout: float | None = None) -> Batch | None:
        """The next batch, or None after the last. A batch that times out is not lost."""
        end = math.inf if timeout is None else time.monotonic() + timeout
        if not self._taking.acquire(blocking=False):
            raise InvalidError("another thread is taking a batch from this loader")
        try:
            while True:
                left = end - time.monotonic()
                with self._borrowed:
                    batch = _native.loader_next(self._handle, min(left, _SECONDS_BETWEEN_SIGNALS))
                if batch is not False:
                    return None if batch is None else Batch(batch, self._is_typed)
                if left <= _SECONDS_BETWEEN_SIGNALS:
                    raise TimeoutError(f"no batch was ready within {timeout} s")
        finally:
            self._taking.release()

    def __next__(self) -> Batch:
        batch = self.take()
        if batch is None:
            raise StopIteration
        return batch

    def report(self) -> dict[str, Any]:
        """The batches made, the time per stage and spent waiting, and the bytes read."""
        with self._borrowed:
            return _native.report(self._handle)

    def close(self, error: BaseException | None = None) -> None:
        """Stops the workers, as dropping the loader does. Its batches stay valid."""
        with self._borrowed.stopping():
            self._open_handle = None

    def __del__(self) -> None:
        self.close()
