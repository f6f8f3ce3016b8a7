"""The files of make_kinds.py, as the peers read them."""

from __future__ import annotations

from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from graph_types import NODE_TYPES
from peer_base import GraphFiles


class KindFiles(GraphFiles):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.table = cache(self.read)  # so that the threads' samplers share one copy

    def read_lists(self, name: str, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """An edge type's offsets and sources, in the process's own memory and not mapped."""
        sources = np.array(np.load(self.folder / f"{name}.npy", mmap_mode="r")[0])
        return self.read(f"{name}_offsets").to(dtype), torch.from_numpy(sources).to(dtype)

    @cached_property
    def type_counts(self) -> dict[str, int]:
        return dict(zip(NODE_TYPES, self.read("type_starts").diff().tolist()))


class LinkFiles(KindFiles):
    """For peers whose seeds are positions among the training links."""

    @cached_property
    def train_idx(self) -> Tensor:
        return torch.arange(len(self.read("link_ids")))
