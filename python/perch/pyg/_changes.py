"""Noticing that an attribute has changed since perch copied it, or sorted by it."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from torch import Tensor

from perch import _native
from perch._views import Dense, view_of

_CHUNK_BYTES = 32 << 20


def layout_of(value: Dense) -> tuple[object, ...]:
    """What `set_`, `t_` or assigning to `.data` changes in a tensor that stays the same object."""
    if isinstance(value, np.ndarray):
        return value.shape, value.strides, value.dtype
    return value.data_ptr(), value.shape, value.stride(), value.dtype, value.requires_grad


def _in_memory_order(value: Dense) -> Dense:
    """A flat view if the elements leave no gaps, however they are transposed."""
    strides = value.stride() if isinstance(value, Tensor) else value.strides
    order = sorted(range(value.ndim), key=lambda dim: -strides[dim])
    if isinstance(value, Tensor):
        tensor = value.detach().permute(order)
        return tensor.view(-1) if tensor.is_contiguous() else tensor
    array = value.transpose(order)
    return array.reshape(-1) if array.flags.c_contiguous else array


def _chunks_of(value: Dense) -> list[Dense]:
    whole = _in_memory_order(value)
    step = _CHUNK_BYTES // max(math.prod(whole.shape[1:]) * whole.itemsize, 1)
    if step == 0:
        return [chunk for row in whole for chunk in _chunks_of(row)]
    return [whole[first : first + step] for first in range(0, len(whole), step)]


def _checksum(chunk: Dense) -> int:
    view = view_of(chunk.cpu() if isinstance(chunk, Tensor) else chunk, "an attribute")
    return _native.checksum(view.address, chunk.nbytes)


def checksums_of(values: list[Dense], threads: int) -> list[int]:
    """PyTorch counts no edit that is made through NumPy or `.data`, so only the bytes can tell."""
    chunks = [chunk for value in values for chunk in _chunks_of(value)]
    if sum(chunk.nbytes for chunk in chunks) <= _CHUNK_BYTES:
        return [_checksum(chunk) for chunk in chunks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(_checksum, chunks))
