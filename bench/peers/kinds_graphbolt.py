"""GraphBolt's typed, temporal, weighted and link sampling, with int32 ids and no edge ids."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import dgl.graphbolt as gb
import torch
from dgl.graphbolt.internal import compact_csc_format
from torch import Tensor

from graph_types import EDGE_TYPES, NODE_TYPES, ROOT_TYPE
from kinds_base import KindFiles
from peer_base import Batch
from peer_dgl import GraphBolt


class Typed(GraphBolt):
    files: KindFiles

    @cached_property
    def sampling_graph(self) -> gb.FusedCSCSamplingGraph:
        return gb.fused_csc_sampling_graph(
            *self.files.read_lists("merged", self.id_type),
            node_type_offset=self.files.read("type_starts").to(self.id_type),
            type_per_edge=self.files.read("merged_types"),
            node_type_to_id={name: number for number, name in enumerate(NODE_TYPES)},
            edge_type_to_id={":".join(each): number for number, each in enumerate(EDGE_TYPES)},
        )

    def sampler(self) -> Callable[[Tensor], Batch]:
        sample = self.layer_sampler(edge_types=len(EDGE_TYPES))
        none = dict.fromkeys(NODE_TYPES, torch.empty(0, dtype=self.id_type))
        return lambda seeds: self.from_minibatch(sample(none | {ROOT_TYPE: seeds.to(self.id_type)}))


class Untyped(GraphBolt):
    files: KindFiles
    edge_tables: tuple[str, ...] = ()

    @cached_property
    def sampling_graph(self) -> gb.FusedCSCSamplingGraph:
        return gb.fused_csc_sampling_graph(
            *self.files.read_lists("edge", self.id_type),
            edge_attributes={name: self.files.read(name) for name in self.edge_tables},
        )


class Temporal(Untyped):
    """As its TemporalNeighborSampler does, this merges no nodes, even within one root's tree."""

    edge_tables = ("time",)

    def sampler(self) -> Callable[[Tensor], Batch]:
        graph, root_time = self.sampling_graph, self.files.table("root_time")

        def sample(seeds: Tensor) -> Batch:
            nodes, times, layers = seeds.to(self.id_type), root_time[seeds], []
            for fanout in self.fanout:
                picked = graph.temporal_sample_neighbors(
                    nodes, times, torch.tensor([fanout]), edge_timestamp_attr_name="time"
                )
                nodes, edges, times = compact_csc_format(picked.sampled_csc, nodes, times)
                layers.append(edges)
            return Batch(nodes, [len(edges.indices) for edges in layers], layers)

        return sample


class Weighted(Untyped):
    edge_tables = ("weight",)

    def sampler(self) -> Callable[[Tensor], Batch]:
        sample = self.layer_sampler(weight="weight")
        return lambda seeds: self.from_minibatch(sample(seeds.to(self.id_type)))


class Links(Untyped):
    """One negative target per link."""

    excludes = False

    def sampler(self) -> Callable[[Tensor], Batch]:
        graph, sample_nodes = self.sampling_graph, self.layer_sampler()
        pairs = self.files.table("link_ends").T.to(self.id_type).contiguous()

        def sample(links: Tensor) -> Batch:
            with_negatives = graph.sample_negative_edges_uniform(None, pairs[links], 1)
            roots, (local_pairs,) = gb.unique_and_compact([with_negatives.flatten()])
            minibatch = sample_nodes(roots)
            minibatch.seeds, minibatch.compacted_seeds = pairs[links], local_pairs
            if self.excludes:
                gb.exclude_seed_edges(minibatch, include_reverse_edges=True)
            return self.from_minibatch(minibatch)

        return sample


class ExcludedLinks(Links):
    excludes = True


KINDS = {
    "typed": Typed,
    "temporal": Temporal,
    "weighted": Weighted,
    "link": Links,
    "link-excluded": ExcludedLinks,
}
