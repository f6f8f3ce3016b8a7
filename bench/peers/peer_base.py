"""What every peer shares: the graph files, a batch, the models and the interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Nodes = Tensor | dict[str, Tensor]  # the latter by type

SAGE_HIDDEN = 256


class GraphFiles:
    """A folder written by make_graph.py. Each file is read when first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def num_nodes(self) -> int:
        return len(np.load(self.folder / "x.npy", mmap_mode="r"))

    @cached_property
    def width(self) -> int:
        return np.load(self.folder / "x.npy", mmap_mode="r").shape[1]

    def read(self, name: str) -> Tensor:
        return torch.from_numpy(np.load(self.folder / f"{name}.npy"))

    def read_edges(self, dtype: torch.dtype) -> Tensor:
        """Not kept, so that a peer pays only for its own copy of the structure."""
        return self.read("edge_index").to(dtype)

    @cached_property
    def x(self) -> Tensor:
        return self.read("x")

    @cached_property
    def y(self) -> Tensor:
        return self.read("y")

    @cached_property
    def train_idx(self) -> Tensor:
        return self.read("train_idx")

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1


def per_type(value: Any) -> Iterable[Any]:
    """The peers give a typed graph's parts as a dictionary, and an untyped one's bare."""
    return value.values() if isinstance(value, dict) else [value]


@dataclass
class Batch:
    nodes: Nodes  # ids of every node whose features the model needs, seeds first
    hop_edges: list[int]  # sampled edges per hop, starting from the seeds
    structure: Any  # the peer's own form of the sampled edges
    x: Tensor | None = None
    y: Tensor | None = None

    @property
    def node_count(self) -> int:
        return sum(map(len, per_type(self.nodes)))


class Model(nn.Module):
    """Graph layers with ReLU between them."""

    def __init__(
        self,
        layers: Iterable[nn.Module],
        step: Callable[[nn.Module, int, Any, Tensor], Tensor],
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.step = step  # (layer, its depth, structure, input) -> output

    def forward(self, structure: Any, h: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            h = self.step(layer, depth, structure, h.relu() if depth else h)
        return h


class Peer(ABC):
    """One library, set up for one graph. `fanout` lists the hop from the seeds first."""

    version: str

    def __init__(self, files: GraphFiles, fanout: Sequence[int], stock: bool) -> None:
        self.files = files
        self.fanout = list(fanout)
        self.stock = stock

    def use_threads(self, count: int) -> None:
        """Set how many threads an operator called from this thread may use."""
        torch.set_num_threads(count)

    @abstractmethod
    def loader(self, seeds: Tensor, size: int, workers: int, features: bool) -> Iterable[Batch]:
        """The library's own loader over `seeds`, in the order given."""

    @abstractmethod
    def sampler(self) -> Callable[[Tensor], Batch]:
        """A function from seeds to a batch without features, for use by one thread."""

    def gather(self, nodes: Tensor) -> Tensor:
        return torch.index_select(self.files.x, 0, nodes)

    @abstractmethod
    def batch_model(self) -> Model:
        """GraphSAGE over `Batch.structure`; returns one row per seed."""

    def sage_widths(self, layers: int) -> list[tuple[int, int]]:
        widths = [self.files.width] + [SAGE_HIDDEN] * (layers - 1) + [self.files.classes]
        return list(zip(widths, widths[1:]))
