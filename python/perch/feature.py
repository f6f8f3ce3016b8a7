"""A table that is indexed like an array, and placed by a policy."""

from __future__ import annotations

import os
import sys
from typing import Any

from perch._views import CPU, Dense, DenseLike, Device, device_name, ids_of, is_tensor, rows_named
from perch.dataset import Dataset, Path, as_dataset, default_roots
from perch.errors import InvalidError
from perch.group import Group
from perch.runtime import Runtime, RuntimeOwner

_SCORES = "hotness"


def _wrap(
    table: str, rows: Dense, scores: DenseLike | None, group: Group | None, borrow: bool
) -> Dataset:
    dataset = Dataset(borrow=borrow)
    dataset.add_nodes(len(rows) if group is None else group._sum(len(rows)))
    add = dataset.add_table if group is None else dataset.add_range
    add(table, rows)
    if scores is not None:
        add(_SCORES, scores)
    return dataset


class Feature(RuntimeOwner):
    """`Feature(x, policy=..., hotness=...)[ids]` is `x[ids]`, from where the policy put the rows.

    `x` is an array or a tensor, or a dataset that has `table`. A Feature is constant, so an array
    that could change is copied, unless `borrow` promises that it will not. With a `group`, an array
    is this rank's rows, the ranks' follow one another, and any rank can read any of them.

    `hotness` is a score for each row of an array, or for a dataset the name of a ranking. `cache`
    caps the rows in each memory, as "20%" or "2GiB". `settings` are further keys of a job.

    Rows come as a tensor if `x` or the ids are one, and on a GPU if that is the `device`.
    """

    def __init__(
        self,
        x: Dense | Dataset | Path,
        policy: Path = "auto",
        hotness: DenseLike | str | None = None,
        *,
        cache: str | int | None = None,
        device: Device = "cpu",
        table: str = "x",
        group: Group | None = None,
        borrow: bool = False,
        **settings: Any,
    ) -> None:
        scores = None if isinstance(hotness, str) else hotness
        loader: dict[str, Any] = {"tables": [], "omit": [table]}
        if isinstance(x, Dataset | str | os.PathLike):
            if scores is not None:
                raise InvalidError("a dataset's hotness is the name of a ranking or of a table")
            if borrow:
                raise InvalidError("borrow is for an array, not for a dataset")
            dataset = as_dataset(x)
            row_shape = dataset.table(table)[1][1:]
            loader["roots"] = default_roots(dataset)
        else:
            if isinstance(hotness, str) and hotness != "random":
                raise InvalidError(f"hotness={hotness!r} needs a graph; give a score for each row")
            if is_tensor(x) and x.requires_grad:
                raise InvalidError("a Feature is constant, but x requires gradients; detach it")
            dataset = _wrap(table, x, scores, group, borrow)
            row_shape = tuple(x.shape[1:])
            loader["fanout"] = []
        chosen = {"hotness": hotness if scores is None else _SCORES, "cache": cache}
        keys = {f"loader.{key}": value for key, value in loader.items()}
        keys |= {
            f"policy_options.{key}": value for key, value in chosen.items() if value is not None
        }
        self.runtime = Runtime(
            dataset, group=group, policy=policy, device=device, **keys | settings
        )
        self.dtype, shape = dataset.table(table)
        self.shape = (shape[0], *row_shape)
        self._table = table
        self._gives_tensors = is_tensor(x) or self.runtime._gpus[0] != CPU

    def __len__(self) -> int:
        return self.shape[0]

    def size(self, dim: int) -> int:
        return self.shape[dim]

    def __getitem__(self, index: DenseLike | slice | int) -> Any:
        ids = rows_named(index, len(self))
        flat = ids.reshape(-1)
        if self._gives_tensors and not is_tensor(flat):
            import torch

            flat = torch.tensor(ids_of(flat, "ids"))
        gpus = self.runtime._gpus
        if is_tensor(flat) and flat.get_device() not in gpus:
            current = sys.modules["torch"].cuda.current_device() if len(gpus) > 1 else gpus[0]
            flat = flat.to(device_name(current))
        return self.runtime.gather(self._table, flat).reshape((*ids.shape, *self.shape[1:]))

    def __repr__(self) -> str:
        return f"Feature({self.dtype}, {list(self.shape)})"
