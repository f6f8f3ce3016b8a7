"""DGL's typed, weighted and link sampling, by its fused kernel. It has no temporal sampler."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import dgl
import torch
from torch import Tensor

from graph_types import EDGE_TYPES, NODE_TYPES, ROOT_TYPE
from kinds_base import KindFiles
from peer_base import Batch
from peer_dgl import Dgl


class Fused(Dgl):
    files: KindFiles

    def read_csc(self, name: str) -> tuple[str, tuple[Tensor, Tensor, Tensor]]:
        """With no array of ids, which spares the kernel a read for each edge that it draws."""
        return "csc", (*self.files.read_lists(name, torch.int64), torch.empty(0, dtype=torch.int64))

    @cached_property
    def graph(self) -> dgl.DGLGraph:
        csc = self.read_csc("edge")
        return dgl.graph(csc, num_nodes=len(csc[1][0]) - 1).formats("csc")

    def block_sampler(self, **fixed: str) -> Callable[..., Batch]:
        graph, scratch = self.graph, {}

        def sample(nodes: Any, **more: Tensor) -> Batch:
            blocks = []
            for fanout in self.fanout:
                block = graph.sample_neighbors_fused(
                    nodes, fanout, copy_edata=False, mapping=scratch, **fixed, **more
                )
                blocks.insert(0, block)
                nodes = block.srcdata[dgl.NID]
            return self.to_batch(blocks)

        return sample


class Typed(Fused):
    @cached_property
    def graph(self) -> dgl.DGLGraph:
        lists = {tuple(each): self.read_csc(each.name) for each in EDGE_TYPES}
        return dgl.heterograph(lists, self.files.type_counts).formats("csc")

    def sampler(self) -> Callable[[Tensor], Batch]:
        sample = self.block_sampler()
        none = dict.fromkeys(NODE_TYPES, torch.empty(0, dtype=torch.int64))
        return lambda seeds: sample(none | {ROOT_TYPE: seeds})


class Weighted(Fused):
    def sampler(self) -> Callable[[Tensor], Batch]:
        self.graph.edata["weight"] = self.files.table("weight")
        return self.block_sampler(prob="weight")


class Links(Fused):
    """One negative target per link. This skips the pair graphs of as_edge_prediction_sampler."""

    excludes = False

    def sampler(self) -> Callable[[Tensor], Batch]:
        sample_nodes, node_count = self.block_sampler(), self.graph.num_nodes()
        ends = self.files.table("link_ends").long()
        ids = torch.stack([self.files.table("link_ids"), self.files.table("link_reverse_ids")])

        def sample(links: Tensor) -> Batch:
            triplets = torch.cat([ends[:, links], torch.randint(node_count, (1, len(links)))])
            roots, local_triplets = triplets.unique(return_inverse=True)
            excluded = ids[:, links].flatten() if self.excludes else None
            batch = sample_nodes(roots, exclude_edges=excluded)
            batch.structure = batch.structure, local_triplets
            return batch

        return sample


class ExcludedLinks(Links):
    excludes = True


KINDS = {"typed": Typed, "weighted": Weighted, "link": Links, "link-excluded": ExcludedLinks}
