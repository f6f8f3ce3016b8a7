"""Arrays as they cross into the library and back. Nothing here imports PyTorch."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from perch.errors import InvalidError, UnsupportedError

if TYPE_CHECKING:
    from torch import Tensor, device

Ids: TypeAlias = NDArray[np.int64]
Dense: TypeAlias = "NDArray[Any] | Tensor"
DenseLike: TypeAlias = "Dense | Sequence[Any]"
Device: TypeAlias = "str | device"
Place: TypeAlias = tuple[int, int, tuple[int, ...], int]  # address, dtype, shape, GPU

CPU = -1

# In the order of perch_dtype, as NumPy and PyTorch both spell them.
DTYPES = (
    *("float32", "float64", "float16", "bfloat16"),
    *("int8", "int16", "int32", "int64"),
    *("uint8", "uint16", "uint32", "uint64"),
    "bool",
)
_OF_NUMPY = {np.dtype(name): code for code, name in enumerate(DTYPES) if name != "bfloat16"}
_OF_TORCH = {f"torch.{name}": code for code, name in enumerate(DTYPES)}
_INT64 = np.dtype(np.int64)


class View(NamedTuple):
    """A perch_array, and the object that owns its memory."""

    address: int
    dtype: int
    ndim: int
    rows: int
    width: int
    gpu: int
    owner: object


def is_tensor(value: object) -> TypeGuard[Tensor]:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def dtype_of(array: Dense) -> int | None:
    if isinstance(array, np.ndarray):
        return _OF_NUMPY.get(array.dtype)
    return _OF_TORCH.get(str(array.dtype))


def view_of(array: DenseLike, name: str, *, copy: bool = False) -> View:
    """Without `copy`, copies only what is not contiguous. Dimensions after the first become one."""
    dense: Dense
    if is_tensor(array):
        if array.device.type not in ("cpu", "cuda") or str(array.layout) != "torch.strided":
            raise UnsupportedError(f"{name} must be a dense tensor, on the CPU or on CUDA")
        dense = array.detach().resolve_neg().contiguous()
        if copy and dense.data_ptr() == array.data_ptr():
            dense = dense.clone()
        address, gpu = dense.data_ptr(), dense.get_device()
    else:
        given = np.array(array, order="C") if copy else np.asarray(array)
        dense = on_host = np.require(given, requirements=["C", "A"])
        address, gpu = on_host.ctypes.data, CPU
    dtype, shape = dtype_of(dense), dense.shape
    if dtype is None:
        raise UnsupportedError(f"{name} has the dtype {dense.dtype}, which perch cannot hold")
    if not shape:
        raise InvalidError(f"{name} must have at least one dimension")
    return View(address, dtype, min(len(shape), 2), shape[0], math.prod(shape[1:]), gpu, dense)


def ids_of(values: DenseLike, name: str, *, copy: bool = False) -> Ids:
    """A contiguous int64 vector on the host."""
    if type(values) is list:  # as in a server's requests, where every microsecond shows
        ids = np.array(values)
        if ids.dtype is _INT64 and ids.ndim == 1:
            return ids
    else:
        ids = values.numpy(force=True) if is_tensor(values) else np.asarray(values)
    if ids.ndim != 1:
        raise InvalidError(f"{name} must have one dimension, not the shape {ids.shape}")
    if ids.dtype.kind not in "iu" and ids.size:
        raise InvalidError(f"{name} must be integers, not {ids.dtype}")
    return ids.astype(_INT64, order="C", copy=copy or not ids.flags.aligned)


def rows_named(index: DenseLike | slice | int, count: int) -> Dense:
    """The ids that ids, a slice or a mask stand for, among `count` rows."""
    if isinstance(index, slice):
        return np.arange(*index.indices(count))
    if isinstance(index, tuple):
        raise InvalidError("a table is indexed by rows alone")
    ids: Dense = index if is_tensor(index) else np.asarray(index)
    if not str(ids.dtype).endswith("bool"):
        return ids
    if tuple(ids.shape) != (count,):
        raise InvalidError(f"the mask has the shape {tuple(ids.shape)}, for {count} rows")
    return np.flatnonzero(ids) if isinstance(ids, np.ndarray) else ids.nonzero().flatten()


def numpy_dtype(dtype: int) -> np.dtype[Any]:
    if DTYPES[dtype] == "bfloat16":
        raise UnsupportedError("NumPy has no bfloat16; take the array as a PyTorch tensor")
    return np.dtype(DTYPES[dtype])


class _ArrayInterface:
    """What NumPy makes an array of, and then keeps as its base."""

    def __init__(self, place: Place, owner: object, is_writable: bool) -> None:
        address, dtype, shape, _ = place
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, not is_writable),
            "typestr": numpy_dtype(dtype).str,
            "shape": shape,
        }


def numpy_at(place: Place, owner: object, *, is_writable: bool) -> NDArray[Any]:
    if 0 in place[2]:  # whose address may be NULL
        return np.empty(place[2], numpy_dtype(place[1]))
    return np.asarray(_ArrayInterface(place, owner, is_writable))


def device_name(gpu: int) -> str:
    return "cpu" if gpu == CPU else f"cuda:{gpu}"


def current_stream(gpu: int) -> int:
    """PyTorch's, for a caller that has imported it."""
    return 0 if gpu == CPU else int(sys.modules["torch"].cuda.current_stream(gpu).cuda_stream)
