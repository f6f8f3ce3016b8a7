"""DGL over a whole graph: its kernels under the tuned layers, and its own layers as they come."""

from __future__ import annotations

from itertools import pairwise

import dgl
import torch
from dgl.nn import GATConv, SAGEConv
from torch import Tensor, nn

from full_base import SLOPE, Attention, FullPeer, Lists, Mean


class Dgl(FullPeer):
    version = dgl.__version__

    def use_threads(self, count: int) -> None:
        super().use_threads(count)
        dgl.utils.set_num_threads(count)

    def read_graph(self, self_loops: bool) -> dgl.DGLGraph:
        """Edges are numbered in the lists' order, so that their values are read in sequence."""
        lists = Lists.read(self.files, torch.int32, self_loops)
        csc = lists.offsets, lists.sources, torch.arange(len(lists.sources), dtype=torch.int32)
        return dgl.graph(("csc", csc), num_nodes=lists.node_count)

    def mean(self) -> Mean:
        graph = self.read_graph(self_loops=False)
        # copy_u_mean would count the degrees on every call, and divide into a second array.
        shares = 1 / graph.in_degrees().clamp(min=1).unsqueeze(1)
        return lambda h: dgl.ops.copy_u_sum(graph, h).mul_(shares)

    def attention(self) -> Attention:
        graph = self.read_graph(self_loops=True)

        def attend(rows: Tensor, source_scores: Tensor, destination_scores: Tensor) -> Tensor:
            ends = source_scores.contiguous(), destination_scores.contiguous()
            logits = nn.functional.leaky_relu(dgl.ops.u_add_v(graph, *ends), SLOPE)
            return dgl.ops.u_mul_e_sum(graph, rows, dgl.ops.edge_softmax(graph, logits)[..., None])

        return attend


class OnGraph(nn.Module):
    def __init__(self, graph: dgl.DGLGraph, layer: nn.Module) -> None:
        super().__init__()
        self.graph, self.layer = graph, layer

    def forward(self, h: Tensor) -> Tensor:
        return self.layer(self.graph, h).flatten(1)


class StockDgl(Dgl):
    def read_graph(self, self_loops: bool) -> dgl.DGLGraph:
        graph = dgl.graph(tuple(self.files.read_edges(torch.int64)), num_nodes=self.files.num_nodes)
        return graph.add_self_loop() if self_loops else graph

    def mean(self) -> Mean:
        graph = self.read_graph(self_loops=False)
        return lambda h: dgl.ops.copy_u_mean(graph, h)

    def sage_layers(self, widths: list[int]) -> list[nn.Module]:
        graph = self.read_graph(self_loops=False)
        return [OnGraph(graph, SAGEConv(*pair, "mean")) for pair in pairwise(widths)]

    def gat_layers(self, widths: list[int], heads: list[int]) -> list[nn.Module]:
        graph = self.read_graph(self_loops=True)
        return [
            OnGraph(graph, GATConv(inputs, outputs // count, count, negative_slope=SLOPE))
            for (inputs, outputs), count in zip(pairwise(widths), heads)
        ]
