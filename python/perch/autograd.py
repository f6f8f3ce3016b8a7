"""Aggregation over every edge of a graph, as a PyTorch autograd function."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from perch import _native
from perch._closing import Closing
from perch._splits import HoldOut, hold_out_key
from perch._views import Dense, DenseLike, Device, current_stream, numpy_at, view_of
from perch.dataset import PLAIN_EDGES, Dataset, Path, as_dataset
from perch.errors import InvalidError
from perch.group import Group
from perch.runtime import Runtime

__all__ = ["Graph"]

_DIVISIONS = {"whole": 0, "nodes": 1, "columns": 2}
_REDUCTIONS = {"sum": 0, "mean": 1, "max": 2, "weighted": 3, "normalised": 4}
_ATTENTION = 5
_READ_THEIR_INPUT = (_REDUCTIONS["max"], _ATTENTION)  # in the backward pass
_WEIGHT = "weight"


def _choose(name: str, given: str, choices: Mapping[str, int]) -> int:
    if given not in choices:
        raise InvalidError(f"{name} is one of {', '.join(choices)}, not {given!r}")
    return choices[given]


class _Aggregation(NamedTuple):
    edge_type: str | None
    reduce: int
    hops: int = 1
    slope: float = 0.0
    dropout: float = 0.0
    dropout_key: int = 0

    def over(self, rows: Tensor, scores: list[Tensor]) -> Any:
        views = [view_of(tensor, "scores") for tensor in scores] if scores else (None, None)
        return (*self, view_of(rows, "x"), *views, current_stream(rows.get_device()))


class _Aggregate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: Graph, how: _Aggregation, rows: Tensor, *scores: Tensor) -> Tensor:
        inputs = [tensor.contiguous() for tensor in (rows, *scores)]
        out = rows.new_empty(graph._destination_count(how.edge_type), *rows.shape[1:])
        keeps_input = how.reduce in _READ_THEIR_INPUT and any(ctx.needs_input_grad)
        with graph._in_use:
            described = how.over(inputs[0], inputs[1:])
            ctx.tape = _native.graph_forward(graph._handle, described, out.data_ptr(), keeps_input)
        ctx.graph, ctx.how, ctx.shape = graph, how, rows.shape
        if keeps_input:
            ctx.save_for_backward(*inputs, *([out] if scores else []))
        return out

    @staticmethod
    @once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, of_out: Tensor) -> tuple[Tensor | None, ...]:
        of_out = of_out.contiguous()
        of_rows = of_out.new_empty(ctx.shape)
        rows, *others = ctx.saved_tensors or [of_rows]  # of which only the shape is then used
        scores, out = others[:2], others[2].data_ptr() if others else 0
        of_scores = [torch.empty_like(tensor) for tensor in scores]
        addresses = [tensor.data_ptr() for tensor in (of_out, of_rows, *of_scores)]
        with ctx.graph._in_use:
            _native.graph_backward(
                ctx.graph._handle, ctx.how.over(rows, scores), ctx.tape, (out, *addresses, 0, 0)[:5]
            )
        return None, None, of_rows, *of_scores


class Graph(Closing):
    """Lays out `graph`, a [2, E] array of edges or a dataset, for aggregating over all of it.

    With a `group` and a `division` by "nodes" or by "columns", each rank has the rows of `nodes()`
    alone, and every rank must make the same calls, forward and backward, in the same order.

    `weight` has a constant for each edge, or for a dataset is the name of such a table.
    `self_loops` adds one to every node. `hold_out` names splits of edges to leave out. `settings`
    are further keys of a job.
    """

    def __init__(
        self,
        graph: Dense | Dataset | Path,
        *,
        num_nodes: int | None = None,
        weight: DenseLike | str | None = None,
        self_loops: bool = False,
        hold_out: HoldOut = None,
        division: Literal["whole", "nodes", "columns"] | None = None,
        device: Device = "cpu",
        group: Group | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(graph, Dataset | str | os.PathLike):
            graph = Dataset.from_edges(graph, num_nodes)
            if isinstance(weight, Tensor) and weight.requires_grad:
                raise InvalidError("the weights are constants, but require gradients; detach them")
            if weight is not None and not isinstance(weight, str):
                graph.add_table(_WEIGHT, weight, PLAIN_EDGES)
                weight = _WEIGHT
        elif num_nodes is not None or not (weight is None or isinstance(weight, str)):
            raise InvalidError("a dataset has its own num_nodes, and its weight is a table's name")
        layout = _choose(
            "division", division or ("whole" if group is None else "nodes"), _DIVISIONS
        )
        dataset = as_dataset(graph)
        table = weight if isinstance(weight, str) else None
        keys = {
            "policy": "file",  # the graph makes its own copy of the lists
            "loader.roots": f"{next(iter(dataset.node_types))}/all",
            "loader.fanout": [],
            "loader.tables": [],
            "loader.omit": [table] if table else [],
        } | hold_out_key(hold_out)
        self.runtime = Runtime(dataset, group=group, device=device, **keys | settings)
        self._in_use = threading.Lock()
        self._destinations = {name: to for _, name, to in dataset.edge_types}
        gpu = self.runtime._gpus[0]
        with dataset._borrowed:
            self._open_handle: _native.Handle | None = _native.graph_open(
                self.runtime._handle, layout, self_loops, table, gpu
            )
        self.runtime._users.add(self)

    @property
    def _handle(self) -> _native.Handle:
        handle = self._open_handle
        if handle is None or self.runtime._open_handle is None:
            raise InvalidError("the graph is closed")
        return handle

    def _destination_count(self, edge_type: str | None) -> int:
        known = self._destinations
        name = next(iter(known)) if edge_type is None and len(known) == 1 else edge_type
        if name not in known:
            raise InvalidError(f"edge_type is one of {list(known)}, not {edge_type!r}")
        return _native.graph_nodes(self._handle, known[name])[2][0]

    def nodes(self, type: str | None = None) -> Tensor:
        """The ascending ids of the nodes whose rows this rank has."""
        handle = self._handle
        return torch.tensor(numpy_at(_native.graph_nodes(handle, type), handle, is_writable=False))

    def read(self, table: str) -> Tensor:
        """Those nodes' rows of a node table, "NAME" or "TYPE/NAME", as float32 on the host."""
        dataset = self.runtime.dataset
        count = _native.graph_nodes(self._handle, dataset._find(table, "tables")[0])[2][0]
        out = torch.empty(count, *dataset.table(table)[1][1:], dtype=torch.float32, device="cpu")
        with self._in_use, dataset._borrowed:
            _native.graph_read(self._handle, table, view_of(out, table))
        return out

    def aggregate(
        self,
        x: Tensor,
        reduce: Literal["sum", "mean", "max", "weighted", "normalised"] = "sum",
        *,
        edge_type: str | None = None,
        hops: int = 1,
    ) -> Tensor:
        """Reduces each node's in-neighbours' float32 rows, `hops` times over. "normalised" is GCN's
        sum, and a node without edges gets zeros."""
        if hops < 1:
            raise InvalidError(f"hops must be at least 1, not {hops}")
        how = _Aggregation(edge_type, _choose("reduce", reduce, _REDUCTIONS), hops)
        out: Tensor = _Aggregate.apply(self, how, x)  # type: ignore[no-untyped-call]
        return out

    def attend(
        self,
        x: Tensor,
        source_scores: Tensor,
        destination_scores: Tensor,
        *,
        edge_type: str | None = None,
        slope: float = 0.2,
        dropout: float = 0.0,
        dropout_key: int | None = None,
    ) -> Tensor:
        """GAT's sum of `x`, which is [nodes, heads, width], by scores that are [nodes, heads].

        `dropout_key` chooses the dropped edges. By default it comes from PyTorch's generator, but
        with a group it must be given, and be the same on every rank.
        """
        if x.ndim == 3 and source_scores.shape[1:] not in ((), (1,), x.shape[1:2]):
            raise InvalidError(
                f"x has {x.shape[1]} heads, but the scores' shape is {list(source_scores.shape)}"
            )
        if dropout and dropout_key is None:
            if self.runtime.group is not None:
                raise InvalidError("with a group, dropout needs a dropout_key, such as the step")
            dropout_key = int(torch.empty((), dtype=torch.int64).random_())
        how = _Aggregation(edge_type, _ATTENTION, 1, slope, dropout, dropout_key or 0)
        scores = source_scores, destination_scores
        out: Tensor = _Aggregate.apply(self, how, x, *scores)  # type: ignore[no-untyped-call]
        return out

    def report(self) -> dict[str, Any]:
        """This rank's sizes, and the time that it has spent waiting."""
        with self._in_use:
            return _native.report(self._handle)

    def close(self, error: BaseException | None = None) -> None:
        self._open_handle = None
        self.runtime.close(error)
