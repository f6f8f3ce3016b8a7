"""Whole-graph GraphSAGE and GAT as perch defines them, over whichever operators a peer has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from peer_base import GraphFiles

Mean = Callable[[Tensor], Tensor]
# From rows [nodes, heads, width], and the sources' and destinations' scores [nodes, heads].
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]

SLOPE = 0.2  # of the LeakyReLU in attention


@dataclass(frozen=True)
class Lists:
    """Every node's in-neighbours. make_graph.py's edges are symmetric, so these are the
    out-neighbours too, and a backward pass needs no second copy."""

    offsets: Tensor
    sources: Tensor

    @classmethod
    def read(cls, files: GraphFiles, id_type: torch.dtype, self_loops: bool = False) -> Lists:
        owners, members = np.load(files.folder / "edge_index.npy", mmap_mode="r")
        nodes = np.arange(files.num_nodes)
        offsets = np.append(np.searchsorted(owners, nodes), len(owners))
        if self_loops:
            members = np.insert(members, offsets[:-1], nodes)
            offsets += np.arange(len(offsets))
        return cls(torch.tensor(offsets, dtype=id_type), torch.tensor(members, dtype=id_type))

    @property
    def node_count(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def destinations(self) -> Tensor:
        return torch.repeat_interleave(self.offsets.diff())


class SageLayer(nn.Module):
    """Aggregates at the narrower of its two widths, or only once if its input never changes."""

    def __init__(self, mean: Mean, inputs: int, outputs: int, fixed_input: bool) -> None:
        super().__init__()
        self.mean, self.fixed_input, self.kept_mean = mean, fixed_input, None
        self.own = nn.Linear(inputs, outputs)
        self.neighbours = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))

    def mean_of_input(self, h: Tensor) -> Tensor:
        if self.fixed_input and self.kept_mean is None:
            self.kept_mean = self.mean(h)
        return self.kept_mean if self.fixed_input else self.mean(h)

    def forward(self, h: Tensor) -> Tensor:
        inputs, outputs = self.neighbours.shape
        if outputs < inputs and not self.fixed_input:
            return self.own(h).add_(self.mean(h @ self.neighbours))
        return self.own(h).addmm_(self.mean_of_input(h), self.neighbours)


class GatLayer(nn.Module):
    """`outputs` counts the columns of all heads."""

    def __init__(self, attend: Attention, inputs: int, outputs: int, heads: int) -> None:
        super().__init__()
        self.attend = attend
        self.project = nn.Linear(inputs, outputs, bias=False)
        self.scorers = nn.Parameter(
            nn.init.xavier_uniform_(torch.empty(2, heads, outputs // heads))
        )
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, h: Tensor) -> Tensor:
        _, heads, width = self.scorers.shape
        rows = self.project(h)
        # One thin product, where the libraries' layers make two temporaries as large as `rows`.
        scorers = torch.cat([torch.block_diag(*end) for end in self.scorers])
        scores = (rows @ scorers.T).chunk(2, dim=1)
        return self.attend(rows.view(-1, heads, width), *scores).flatten(1) + self.bias


class FullPeer(ABC):
    """One library, set up for one whole graph."""

    version: str

    def __init__(self, files: GraphFiles) -> None:
        self.files = files

    def use_threads(self, count: int) -> None:
        torch.set_num_threads(count)

    @abstractmethod
    def mean(self) -> Mean:
        """From a row for each node to the mean of its in-neighbours' rows."""

    @abstractmethod
    def attention(self) -> Attention:
        """Over each node's in-neighbours and itself."""

    def sage_layers(self, widths: list[int]) -> list[nn.Module]:
        mean, pairs = self.mean(), enumerate(pairwise(widths))
        return [SageLayer(mean, *pair, fixed_input=depth == 0) for depth, pair in pairs]

    def gat_layers(self, widths: list[int], heads: list[int]) -> list[nn.Module]:
        attend = self.attention()
        return [GatLayer(attend, *pair, count) for pair, count in zip(pairwise(widths), heads)]

    def model(self, shape: Namespace) -> nn.Module:
        """No dropout: PyTorch draws its masks on one thread, which would flatter perch."""
        widths = [self.files.width, *[shape.hidden] * (shape.layers - 1), self.files.classes]
        if shape.model == "sage":
            layers, activation = self.sage_layers(widths), nn.ReLU
        else:
            heads = [*[shape.heads] * (shape.layers - 1), 1]
            layers, activation = self.gat_layers(widths, heads), nn.ELU
        model = nn.Sequential(layers[0])
        for layer in layers[1:]:
            if shape.batch_norm:
                model.append(nn.BatchNorm1d(shape.hidden, track_running_stats=False))
            model.extend([activation(inplace=True), layer])
        return model
