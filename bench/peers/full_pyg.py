"""PyG's sparse products, and the fastest of PyTorch's own operators, over a whole graph."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
import torch_geometric
from torch import Tensor, nn
from torch_geometric.utils import softmax
from torch_sparse import SparseTensor

from full_base import SLOPE, Attention, FullPeer, Lists, Mean


def attention_by_heads(lists: Lists, weigh: Callable[[Tensor, Tensor], Tensor]) -> Attention:
    """A weighted sum for each head, where GATConv would make a copy of a row for every edge."""

    def attend(rows: Tensor, source_scores: Tensor, destination_scores: Tensor) -> Tensor:
        logits = source_scores.contiguous().index_select(0, lists.sources)
        logits += destination_scores.contiguous().index_select(0, lists.destinations)
        shares = softmax(nn.functional.leaky_relu_(logits, SLOPE), ptr=lists.offsets)
        heads = zip(rows.unbind(1), shares.unbind(1))
        return torch.stack([weigh(h.contiguous(), share.contiguous()) for h, share in heads], dim=1)

    return attend


def matrix_of(lists: Lists) -> SparseTensor:
    sizes = lists.node_count, lists.node_count
    return SparseTensor(
        rowptr=lists.offsets, col=lists.sources, sparse_sizes=sizes, is_sorted=True, trust_data=True
    )


class Pyg(FullPeer):
    version = torch_geometric.__version__

    def mean(self) -> Mean:
        return partial(matrix_of(Lists.read(self.files, torch.int64)).matmul, reduce="mean")

    def attention(self) -> Attention:
        lists = Lists.read(self.files, torch.int64, self_loops=True)
        matrix = matrix_of(lists).fill_cache_()  # or each weighted copy would transpose itself
        return attention_by_heads(lists, lambda h, shares: matrix.set_value(shares, "csr") @ h)


class Bags:
    """Lists as the bags of embedding_bag, which outruns PyTorch's sparse products. Its own backward
    pass sorts the edges on every call, so the two Functions below stand in for that."""

    def __init__(self, lists: Lists) -> None:
        self.lists = lists

    def reduce(self, rows: Tensor, mode: str, weights: Tensor | None = None) -> Tensor:
        # Detached, or the operator would prepare for its own backward pass.
        return nn.functional.embedding_bag(
            self.lists.sources,
            rows.detach().contiguous(),
            self.lists.offsets,
            mode=mode,
            per_sample_weights=None if weights is None else weights.detach(),
            include_last_offset=True,
        )

    @cached_property
    def shares_of_means(self) -> Tensor:
        """For each member of a bag, 1 over the size of that member's own bag."""
        return 1 / self.lists.offsets.diff()[self.lists.sources]

    @cached_property
    def reverse(self) -> tuple[Bags, Tensor]:
        """The bags of out-neighbours, and where each of their edges lies in these."""
        order = self.lists.sources.argsort(stable=True)
        return Bags(Lists(self.lists.offsets, self.lists.destinations[order])), order


class BagMean(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bags: Bags, rows: Tensor) -> Tensor:
        ctx.bags = bags
        return bags.reduce(rows, "mean")

    @staticmethod
    def backward(ctx: Any, of_out: Tensor) -> tuple[None, Tensor]:
        return None, ctx.bags.reduce(of_out, "sum", ctx.bags.shares_of_means)


class WeightedBagSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bags: Bags, rows: Tensor, weights: Tensor) -> Tensor:
        ctx.bags = bags
        ctx.save_for_backward(rows, weights)
        return bags.reduce(rows, "sum", weights)

    @staticmethod
    def backward(ctx: Any, of_out: Tensor) -> tuple[None, Tensor, Tensor]:
        rows, weights = ctx.saved_tensors
        lists, (reverse, order), of_out = ctx.bags.lists, ctx.bags.reverse, of_out.contiguous()
        edges = torch.sparse_csr_tensor(lists.offsets, lists.sources, weights, (len(rows),) * 2)
        of_weights = torch.sparse.sampled_addmm(edges, of_out, rows.T, beta=0).values()
        return None, reverse.reduce(of_out, "sum", weights.index_select(0, order)), of_weights


class Torch(FullPeer):
    version = torch.__version__

    def mean(self) -> Mean:
        return partial(BagMean.apply, Bags(Lists.read(self.files, torch.int32)))

    def attention(self) -> Attention:
        lists = Lists.read(self.files, torch.int64, self_loops=True)
        return attention_by_heads(lists, partial(WeightedBagSum.apply, Bags(lists)))
