"""Splits as people hold them: ids or masks, under the names that `perch import` knows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from perch import _native
from perch._views import DenseLike, Ids, ids_of, is_tensor
from perch.errors import InvalidError

HoldOut: TypeAlias = str | Sequence[str] | None  # splits of edges, as "SPLIT" or "TYPE/SPLIT"


def _on_host(values: DenseLike) -> NDArray[Any]:
    return values.numpy(force=True) if is_tensor(values) else np.asarray(values)


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def own_split_name(keyword: str) -> str | None:
    """NAME of NAME_idx or NAME_mask, in full if it is short for a usual split's, as `val` is."""
    name, _, ending = keyword.rpartition("_")
    if not name or ending not in ("idx", "mask") or keyword.startswith("edge_"):
        return None
    usual, _ = _native.usual_split(keyword)
    return usual if usual and usual.startswith(name) else name


def splits_among(keywords: Collection[str], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The splits that arrays of these names make, each with its array's name, which may start with
    `prefix`. Beside its own, an array such as `dev_mask` makes the usual split that import would,
    if no other array may be that."""
    usual = [_native.usual_split(keyword.removeprefix(prefix))[0] for keyword in keywords]
    for keyword, split in zip(keywords, usual):
        if own := own_split_name(keyword.removeprefix(prefix)):
            yield own, keyword
        if split and split != own and (not own or usual.count(split) == 1):
            yield split, keyword


def may_be_split(keyword: str) -> bool:
    return bool(own_split_name(keyword) or _native.usual_split(keyword)[0])


def is_mask(keyword: str, array: DenseLike) -> bool:
    """Of an array that may be a split: whether it is a vector whose name or dtype says so."""
    values = _on_host(array)
    is_named_so = keyword.endswith("_mask") or _native.usual_split(keyword)[1]
    return values.ndim == 1 and (is_named_so or values.dtype == bool)


def hold_out_key(hold_out: HoldOut) -> dict[str, Any]:
    """The argument `hold_out`, as a job's key."""
    if hold_out is None:
        return {}
    return {"loader.hold_out": [hold_out] if isinstance(hold_out, str) else list(hold_out)}


def as_mask(values: DenseLike, name: str) -> NDArray[np.bool_]:
    mask = _on_host(values)
    if not _is_binary(mask):
        raise InvalidError(f"{name} is named as a mask, but holds more than 0 and 1")
    return mask.astype(bool)


def members_of(split: DenseLike, name: str, count: int) -> Ids:
    """The ids that ids or a boolean mask stand for, among `count` nodes or edges."""
    values = _on_host(split)
    if values.dtype == bool:
        if values.shape != (count,):
            raise InvalidError(f"the mask {name!r} has the shape {values.shape}, not ({count},)")
        return np.flatnonzero(values)
    # Masks are often saved as uint8. In a wider type only their length, with repeats, tells.
    may_be_mask = values.dtype == np.uint8 or (values.shape == (count,) and count > 2)
    if may_be_mask and values.size and _is_binary(values):
        raise InvalidError(
            f"the split {name!r} looks like a mask, but is of {values.dtype}; "
            "give a mask as booleans, or else the ids of its members as int64"
        )
    return ids_of(values, name, copy=is_tensor(split))
