"""Batches, whose arrays reach NumPy, PyTorch and other DLPack consumers without a copy."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from perch import _native
from perch._views import CPU, DTYPES, Place, current_stream, device_name, numpy_at
from perch.errors import InvalidError

_DLPACK_CPU, _DLPACK_CUDA = 1, 2
_LEGACY_STREAM, _NO_STREAM = 1, -1


@functools.cache
def _from_dlpack() -> Callable[[Any], object]:
    from torch.utils.dlpack import from_dlpack

    return from_dlpack


class Key(NamedTuple):
    """With the dataset, the sampling settings and the roots, it decides every byte of a batch."""

    seed: int
    epoch: int
    batch: int


class Array:
    """One of a batch's arrays. It, and whatever is made of it, keeps the whole batch."""

    def __init__(self, batch: _native.Handle, index: int, place: Place) -> None:
        self._batch, self._index, self._place = batch, index, place

    @property
    def dtype(self) -> str:
        return DTYPES[self._place[1]]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._place[2]

    @property
    def device(self) -> str:
        return device_name(self._place[3])

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Array({self.dtype}, {list(self.shape)}, {self.device})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._place[3] != CPU:
            raise InvalidError(f"the array is on {self.device}; take it from batch.cpu()")
        array = numpy_at(self._place, self._batch, is_writable=True)
        if copy is False and dtype is not None and np.dtype(dtype) != array.dtype:
            raise InvalidError(f"an array of {self.dtype} cannot become {dtype} without a copy")
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self._place[3]
        return (_DLPACK_CPU, 0) if gpu == CPU else (_DLPACK_CUDA, gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """`stream` waits for the batch, whose buffers are not reused until that stream has done the
        work that was queued on it when the consumer let go. It must last until then."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(
                f"perch gives an array where it is, on {self.device}, and never a copy"
            )
        if self._place[3] == CPU and stream not in (None, _NO_STREAM):
            raise BufferError("a stream was given, but the array is on the CPU")
        own = 0 if stream is None or stream in (_LEGACY_STREAM, _NO_STREAM) else stream
        return _native.batch_export(self._batch, self._index, own, stream != _NO_STREAM)


class Batch(Mapping[str, Array]):
    """Arrays by PyG's names, which in a typed dataset are "TYPE/name".

    They stay valid and unchanged for as long as anything refers to any of them, whatever has been
    closed since. The buffers then go back to their pool.
    """

    __slots__ = ("_handle", "_is_typed", "_places")

    def __init__(self, handle: _native.Handle, is_typed: bool) -> None:
        self._handle = handle
        self._is_typed = is_typed
        self._places: dict[str, tuple[int, Place]] | None = None

    def _arrays(self) -> dict[str, tuple[int, Place]]:
        if self._places is None:
            self._places = _native.batch_arrays(self._handle, self._is_typed)
        return self._places

    def __getitem__(self, name: str) -> Array:
        return Array(self._handle, *self._arrays()[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays())

    def __len__(self) -> int:
        return len(self._arrays())

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}={list(array.shape)}" for name, array in self.items())
        return f"Batch({shapes})"

    @property
    def key(self) -> Key:
        return Key(*_native.batch_key(self._handle))

    @property
    def device(self) -> str:
        return device_name(_native.batch_gpu(self._handle))

    def digest(self) -> int:
        """A hash of every array, as `perch sample` prints it in hexadecimal."""
        return _native.batch_digest(self._handle)

    def cpu(self) -> Batch:
        """The same batch on the host. Only a GPU's is copied."""
        return Batch(_native.batch_on_cpu(self._handle), self._is_typed)

    def numpy(self) -> dict[str, NDArray[Any]]:
        return {name: array.__array__() for name, array in self.items()}

    def torch(self) -> dict[str, Any]:
        """Tensors, for the current stream. The `num_sampled_` counts are lists, as in PyG."""
        stream = current_stream(_native.batch_gpu(self._handle))
        return _native.batch_export_all(self._handle, self._is_typed, _from_dlpack(), stream)
