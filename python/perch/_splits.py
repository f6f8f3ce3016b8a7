"""Splits as people hold them: ids or masks, under the names that `perch import` knows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from perch._views import DenseLike, Ids, ids_of, is_tensor
from perch.errors import InvalidError

HoldOut: TypeAlias = str | Sequence[str] | None  # splits of edges, as "SPLIT" or "TYPE/SPLIT"


def _on_host(values: DenseLike) -> NDArray[Any]:
    return values.numpy(force=True) if is_tensor(values) else np.asarray(values)


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def split_named_by(keyword: str) -> str | None:
    """NAME of NAME_idx or NAME_mask."""
    name, _, ending = keyword.rpartition("_")
    if not name or ending not in ("idx", "mask") or keyword.startswith("edge_"):
        return None
    return "valid" if name == "val" else name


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
