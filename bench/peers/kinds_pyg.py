"""PyG's typed, temporal, weighted and link sampling: pyg-lib's operators, without edge ids."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pyg_lib
import torch
from torch import Tensor
from torch_geometric.sampler import EdgeSamplerInput, NegativeSampling, SamplerOutput
from torch_geometric.sampler.neighbor_sampler import edge_sample

from graph_types import EDGE_TYPES, ROOT_TYPE
from kinds_base import KindFiles
from peer_base import Batch
from peer_pyg import Pyg

Lists = dict[tuple[str, str, str], Tensor]


class Typed(Pyg):
    files: KindFiles

    @cached_property
    def typed_csc(self) -> tuple[Lists, Lists]:
        lists = (self.files.read_lists(each.name, torch.int64) for each in EDGE_TYPES)
        offsets, sources = (dict(zip(map(tuple, EDGE_TYPES), part)) for part in zip(*lists))
        return offsets, sources

    def sampler(self) -> Callable[[Tensor], Batch]:
        offsets, sources = self.typed_csc
        fanouts = dict.fromkeys(offsets, self.fanout)

        def sample(seeds: Tensor) -> Batch:
            source, target, nodes, _, _, hop_edges = pyg_lib.sampler.hetero_neighbor_sample(
                offsets, sources, {ROOT_TYPE: seeds}, fanouts, csc=True, return_edge_id=False
            )
            return Batch(nodes, [sum(hop) for hop in zip(*hop_edges.values())], (source, target))

        return sample


class Untyped(Pyg):
    files: KindFiles

    @cached_property
    def csc(self) -> tuple[Tensor, Tensor]:
        return self.files.read_lists("edge", torch.int64)

    def neighbour_sampler(self, **fixed: Any) -> Callable[..., Batch]:
        offsets, sources = self.csc

        def sample(seeds: Tensor, **more: Tensor) -> Batch:
            source, target, nodes, _, _, hop_edges = pyg_lib.sampler.neighbor_sample(
                offsets,
                sources,
                seeds,
                self.fanout,
                csc=True,
                return_edge_id=False,
                **fixed,
                **more,
            )
            return Batch(nodes, hop_edges, (source, target))

        return sample


class Temporal(Untyped):
    def sampler(self) -> Callable[[Tensor], Batch]:
        sample = self.neighbour_sampler(edge_time=self.files.table("time"), disjoint=True)
        root_time = self.files.table("root_time")
        return lambda seeds: sample(seeds, seed_time=root_time[seeds])


class Weighted(Untyped):
    def sampler(self) -> Callable[[Tensor], Batch]:
        return self.neighbour_sampler(edge_weight=self.files.table("weight"))


class Links(Untyped):
    """One binary negative per link. PyG cannot exclude the links from their subgraph."""

    def sampler(self) -> Callable[[Tensor], Batch]:
        sample_nodes, node_count = self.neighbour_sampler(), len(self.csc[0]) - 1
        ends, negatives = self.files.table("link_ends").long(), NegativeSampling("binary")

        def expand(roots: Tensor, _: None) -> SamplerOutput:
            batch = sample_nodes(roots)
            return SamplerOutput(
                batch.nodes, *batch.structure, None, num_sampled_edges=batch.hop_edges
            )

        def sample(links: Tensor) -> Batch:
            inputs = EdgeSamplerInput(links, *ends[:, links])
            output = edge_sample(inputs, expand, node_count, False, neg_sampling=negatives)
            return Batch(output.node, output.num_sampled_edges, output)

        return sample


KINDS = {"typed": Typed, "temporal": Temporal, "weighted": Weighted, "link": Links}
