"""Which arrays of an epoch's batches the caller gets as views, and which as copies.

A view keeps all of its batch's buffers, which the budget counts at the largest size that the
fanout allows. PyG's scripts expect to pay only for what they keep.
"""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef

from perch.batch import Batch

MOST_HELD = 4  # batches. A caller that holds views of this many is collecting them


def _is_often_kept(label: str, array: Tensor) -> bool:
    """Labels, ids and links, which loops gather up to score an epoch."""
    name = label.rpartition("/")[2]
    is_narrow = array.shape[1:] in ((), (1,)) or name.endswith("_index")
    return is_narrow and name not in ("edge_index", "e_id")


class ViewTracker:
    def __init__(self) -> None:
        self._held: list[list[StorageWeakRef]] = []  # the views of each batch that may be alive

    def tensors_of(self, batch: Batch) -> dict[str, Any]:
        self._held = [views for views in self._held if not all(view.expired() for view in views)]
        may_view = len(self._held) < MOST_HELD
        arrays, views = batch.torch(), []
        for label, array in arrays.items():
            if not isinstance(array, Tensor):
                continue
            if may_view and not _is_often_kept(label, array):
                views.append(StorageWeakRef(array.untyped_storage()))
            else:
                arrays[label] = array.clone()
        self._held.append(views)
        return arrays
