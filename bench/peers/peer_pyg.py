"""PyTorch Geometric, with pyg-lib's sampler and torch_sparse's kernels."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import pyg_lib
import torch
import torch_geometric
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import SAGEConv
from torch_geometric.sampler import NeighborSampler
from torch_geometric.sampler.utils import to_csc
from torch_geometric.utils import trim_to_layer
from torch_sparse import SparseTensor

from peer_base import Batch, Model, Peer


class Subgraph(NamedTuple):
    """One batch's edges. Nodes and edges are both ordered by hop."""

    source: Tensor
    target: Tensor
    hop_nodes: list[int]
    hop_edges: list[int]


def trimmed_step(layer: nn.Module, depth: int, graph: Subgraph, h: Tensor) -> Tensor:
    """The documented use of trim_to_layer: drop one more hop before each layer."""
    hops = len(graph.hop_edges) - max(depth - 1, 0)
    count = sum(graph.hop_edges[:hops])
    edges = torch.stack([graph.source[:count], graph.target[:count]])
    h, edges, _ = trim_to_layer(depth, graph.hop_nodes, graph.hop_edges, h, edges)
    h = layer(h, edges)
    return h[: graph.hop_nodes[0]] if depth == len(graph.hop_edges) - 1 else h


def bipartite_step(layer: nn.Module, depth: int, graph: Subgraph, h: Tensor) -> Tensor:
    """Trim further: compute only the rows that the next layer reads, by sparse product."""
    hops = len(graph.hop_edges) - depth
    rows, count = sum(graph.hop_nodes[:hops]), sum(graph.hop_edges[:hops])
    matrix = SparseTensor(
        row=graph.target[:count],
        col=graph.source[:count],
        sparse_sizes=(rows, len(h)),
        is_sorted=True,
        trust_data=True,
    )
    return layer((h, h[:rows]), matrix)


class Pyg(Peer):
    version = torch_geometric.__version__

    def read_data(self) -> Data:
        return Data(edge_index=self.files.read_edges(torch.int64), num_nodes=self.files.num_nodes)

    @cached_property
    def csc(self) -> tuple[Tensor, Tensor]:
        offsets, sources, _ = to_csc(self.read_data())
        return offsets, sources

    def loader(self, seeds: Tensor, size: int, workers: int, features: bool) -> Iterator[Batch]:
        data = self.read_data()
        sampler = NeighborSampler(data, self.fanout, share_memory=workers > 0)
        if features:
            data.x, data.y = self.files.x, self.files.y
        loader = NeighborLoader(
            data, self.fanout, seeds, neighbor_sampler=sampler, batch_size=size, num_workers=workers
        )
        for part in loader:
            graph = Subgraph(*part.edge_index, part.num_sampled_nodes, part.num_sampled_edges)
            batch = Batch(part.n_id, graph.hop_edges, graph)
            if features:
                batch.x, batch.y = part.x, part.y[: part.batch_size]
            yield batch

    def sampler(self) -> Callable[[Tensor], Batch]:
        offsets, sources = self.csc

        def sample(seeds: Tensor) -> Batch:
            source, target, nodes, _, hop_nodes, hop_edges = pyg_lib.sampler.neighbor_sample(
                offsets, sources, seeds, self.fanout, csc=True, return_edge_id=False
            )
            return Batch(nodes, hop_edges, Subgraph(source, target, hop_nodes, hop_edges))

        return sample

    def sage_layers(self, count: int) -> list[SAGEConv]:
        return [SAGEConv(*widths, "mean") for widths in self.sage_widths(count)]

    def batch_model(self) -> Model:
        step = trimmed_step if self.stock else bipartite_step
        return Model(self.sage_layers(len(self.fanout)), step)
