"""DGL's classic loader and kernels, and GraphBolt, its newer loader."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

import dgl
import dgl.graphbolt as gb
import torch
from dgl.nn import SAGEConv
from torch import Tensor

from peer_base import Batch, Model, Nodes, Peer, per_type


class Dgl(Peer):
    version = dgl.__version__

    @property
    def id_type(self) -> torch.dtype:
        return torch.int64 if self.stock else torch.int32

    def use_threads(self, count: int) -> None:
        super().use_threads(count)
        dgl.utils.set_num_threads(count)

    def read_graph(self, id_type: torch.dtype) -> dgl.DGLGraph:
        source, target = self.files.read_edges(id_type)
        return dgl.graph((source, target), num_nodes=self.files.num_nodes)

    def read_csc_graph(self, id_type: torch.dtype) -> dgl.DGLGraph:
        graph = self.read_graph(id_type).formats("csc")
        graph.create_formats_()
        return graph

    @cached_property
    def graph(self) -> dgl.DGLGraph:
        # Never int32: the fused sampler then returns wrong blocks after the first batch.
        return self.read_csc_graph(torch.int64)

    @staticmethod
    def to_batch(blocks: list[dgl.DGLGraph]) -> Batch:
        hop_edges = [block.num_edges() for block in reversed(blocks)]
        return Batch(blocks[0].srcdata[dgl.NID], hop_edges, blocks)

    def loader(self, seeds: Tensor, size: int, workers: int, features: bool) -> Iterator[Batch]:
        sampler = dgl.dataloading.NeighborSampler(self.fanout[::-1])
        loader = dgl.dataloading.DataLoader(
            self.graph, seeds, sampler, batch_size=size, num_workers=workers
        )
        for _, outputs, blocks in loader:
            batch = self.to_batch(blocks)
            if features:
                batch.x, batch.y = self.gather(batch.nodes), self.files.y[outputs]
            yield batch

    def sampler(self) -> Callable[[Tensor], Batch]:
        # NeighborSampler skips the fused kernel on a single thread, so call it directly.
        graph, scratch = self.graph, {}

        def sample(seeds: Tensor) -> Batch:
            nodes, blocks = seeds, []
            for fanout in self.fanout:
                blocks.insert(0, graph.sample_neighbors_fused(nodes, fanout, mapping=scratch))
                nodes = blocks[0].srcdata[dgl.NID]
            return self.to_batch(blocks)

        return sample

    def sage_layers(self, count: int) -> list[SAGEConv]:
        return [SAGEConv(*widths, "mean") for widths in self.sage_widths(count)]

    def batch_model(self) -> Model:
        layers = self.sage_layers(len(self.fanout))
        return Model(layers, lambda layer, depth, blocks, h: layer(blocks[depth], h))


class GraphBolt(Dgl):
    """Has its own sampler and feature store; the models and kernels are DGL's."""

    @cached_property
    def sampling_graph(self) -> gb.FusedCSCSamplingGraph:
        offsets, sources, _ = self.read_graph(self.id_type).adj_tensors("csc")
        return gb.fused_csc_sampling_graph(offsets, sources)

    @cached_property
    def store(self) -> gb.FeatureStore:
        return gb.BasicFeatureStore({("node", None, "x"): gb.TorchBasedFeature(self.files.x)})

    def gather(self, nodes: Tensor) -> Tensor:
        return self.store.read("node", None, "x", nodes)

    @staticmethod
    def from_minibatch(minibatch: gb.MiniBatch) -> Batch:
        layers = reversed(minibatch.sampled_subgraphs)
        hop_edges = [sum(len(c.indices) for c in per_type(layer.sampled_csc)) for layer in layers]
        return Batch(minibatch.input_nodes, hop_edges, minibatch)

    def loader(self, seeds: Tensor, size: int, workers: int, features: bool) -> Iterator[Batch]:
        items = gb.ItemSet((seeds.to(self.id_type), self.files.y[seeds]), ("seeds", "labels"))
        pipe = gb.ItemSampler(items, size).sample_neighbor(self.sampling_graph, self.fanout[::-1])
        # Workers run only what precedes fetch_feature, so it is there even with no keys.
        pipe = pipe.fetch_feature(self.store if features else None, ["x"] if features else [])
        for minibatch in gb.DataLoader(pipe, num_workers=workers, persistent_workers=False):
            batch = self.from_minibatch(minibatch)
            if features:
                batch.x, batch.y = minibatch.node_features["x"], minibatch.labels
            yield batch

    def layer_sampler(
        self, edge_types: int = 1, weight: str | None = None
    ) -> Callable[[Nodes], gb.MiniBatch]:
        graph = self.sampling_graph

        def sample(nodes: Nodes) -> gb.MiniBatch:
            layers = []
            for fanout in self.fanout:
                fanouts = torch.tensor([fanout] * edge_types)
                picked = graph.sample_neighbors(nodes, fanouts, probs_name=weight).sampled_csc
                found, edges = gb.unique_and_compact_csc_formats(picked, nodes)
                layer = gb.SampledSubgraphImpl(
                    edges, original_column_node_ids=nodes, original_row_node_ids=found
                )
                layers.insert(0, layer)
                nodes = found
            return gb.MiniBatch(sampled_subgraphs=layers, input_nodes=nodes)

        return sample

    def sampler(self) -> Callable[[Tensor], Batch]:
        sample = self.layer_sampler()
        return lambda seeds: self.from_minibatch(sample(seeds.to(self.id_type)))

    def batch_model(self) -> Model:
        model = super().batch_model()
        # A MiniBatch builds its blocks anew on every access, so ask once per step.
        model.register_forward_pre_hook(lambda _, inputs: (inputs[0].blocks, inputs[1]))
        return model
