"""PyG's FeatureStore and GraphStore over a perch dataset, whole or in parts. Both are read-only."""

from __future__ import annotations

import copy
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor
from torch_geometric import data as pyg

from perch._splits import HoldOut, hold_out_key
from perch._views import Dense, Ids, ids_of, rows_named
from perch.dataset import Dataset, Path, as_dataset, default_roots
from perch.errors import UnsupportedError
from perch.group import Group
from perch.pyg._source import OfDataset, TypeSpec
from perch.runtime import Runtime, RuntimeOwner

_IDS = "n_id"
_EDGES_AT_A_TIME = 1 << 22


def _refuse_change(store: object) -> NoReturn:
    raise UnsupportedError(f"perch's {type(store).__name__} is read-only")


def _open(dataset: Dataset, group: Group | None, keys: dict[str, Any]) -> Runtime:
    usual = {"device": "cpu", "loader.roots": default_roots(dataset), "loader.tables": []}
    return Runtime(dataset, group=group, **usual | keys)


class FeatureStore(pyg.FeatureStore, RuntimeOwner):
    """A dataset's tables, placed by `policy`. With a `group`, a rank holds its own parts and can
    read any row. `settings` are further keys of a job.

    A table's `group_name` is its node type or edge type, or None in a graph without types.
    """

    def __init__(
        self,
        dataset: Dataset | Path,
        policy: Path = "auto",
        *,
        group: Group | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self._source = OfDataset(as_dataset(dataset))
        labels = self._source.table_labels()
        keys = {"policy": policy, "loader.omit": labels}
        self.runtime = _open(self._source.dataset, group, keys | settings)
        self._counts = self._source.dataset.node_types
        self._shapes = {
            (spec.key, attribute): (label, self._source.dataset.table(label)[1])
            for spec in self._source.specs
            for attribute, table in spec.tables.items()
            if (label := f"{spec.name}/{table}") in labels
        }
        # PyG learns of node types from their attributes, so one without tables lists its ids.
        for key, spec in self._source.nodes.items():
            if not spec.tables:
                self._shapes[key, _IDS] = "", (self._counts[spec.name],)

    def get_all_tensor_attrs(self) -> list[Any]:
        """Those of nodes, since PyG's loaders index all that is listed by node."""
        nodes = self._source.nodes
        return [
            pyg.TensorAttr(key, name)
            for key, name in self._shapes
            if key in nodes and (name in nodes[key].tables or not self._shapes[key, name][0])
        ]

    def _find(self, attr: Any) -> tuple[str, tuple[int, ...]] | None:
        return self._shapes.get((attr.group_name, attr.attr_name))

    @staticmethod
    def _ids(index: Any, count: int) -> Dense:
        ids = rows_named(slice(None) if index is None else index, count)
        return ids if isinstance(index, np.ndarray) else torch.as_tensor(ids).cpu()

    def _get_tensor(self, attr: Any) -> Dense | None:
        found = self._find(attr)
        if found is None:
            raise KeyError(f"the dataset has no table {attr.attr_name!r} of {attr.group_name!r}")
        label, shape = found
        ids = self._ids(attr.index, shape[0])
        if not label:
            return copy.copy(ids)
        return self.runtime.gather(label, ids.reshape(-1)).reshape((*ids.shape, *shape[1:]))

    def _get_tensor_size(self, attr: Any) -> tuple[int, ...] | None:
        found = self._find(attr)
        if found is None or attr.index is None:
            return found and found[1]
        return (*self._ids(attr.index, found[1][0]).shape, *found[1][1:])

    def _put_tensor(self, tensor: object, attr: object) -> NoReturn:
        _refuse_change(self)

    def _remove_tensor(self, attr: object) -> NoReturn:
        _refuse_change(self)


class GraphStore(pyg.GraphStore, RuntimeOwner):
    """A dataset's edges, as CSC, but for the splits in `hold_out`. The other arguments are a
    FeatureStore's.

    PyG's samplers need all of a graph as int64 tensors, so `get_edge_index` makes a copy, with
    other ranks' lists too. perch's own loaders take the two stores and make none.
    """

    def __init__(
        self,
        dataset: Dataset | Path,
        policy: Path = "file",
        *,
        hold_out: HoldOut = None,
        group: Group | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self._source = OfDataset(as_dataset(dataset))
        keys: dict[str, Any] = {"policy": policy, "loader.fanout": [], "loader.edge_ids": True}
        keys |= hold_out_key(hold_out)
        self.runtime = _open(self._source.dataset, group, keys | settings)
        self._counts = self._source.dataset.node_types
        self._types = {each["type"]: each for each in self._source.dataset.info()["edge_types"]}

    def get_all_edge_attrs(self) -> list[Any]:
        return [
            pyg.EdgeAttr(key, "csc", size=self._size(spec))
            for key, spec in self._source.edges.items()
        ]

    def _size(self, spec: TypeSpec) -> tuple[int, int]:
        edges = self._types[spec.name]
        return self._counts[edges["from"]], self._counts[edges["to"]]

    def _lists_of(self, spec: TypeSpec, nodes: Ids) -> tuple[Ids, Ids, Ids]:
        """The sources, degrees and edge ids of these nodes' lists."""
        edges = self._types[spec.name]
        fanout = {"default": [0], spec.name: [-1]}
        batch = self.runtime.sample(nodes, root_type=edges["to"], fanout=fanout).numpy()
        sources, destinations = batch[spec.prefix + "edge_index"]
        ids = batch[f"{edges['from']}/n_id" if spec.prefix else "n_id"]
        degrees = ids_of(np.bincount(destinations, minlength=len(nodes)), "degrees")
        return ids[sources], degrees, batch[spec.prefix + "e_id"]

    def _lists(self, spec: TypeSpec) -> tuple[Tensor, Tensor, Tensor]:
        """The sources, offsets and edge ids of all."""
        count, edges = self._size(spec)[1], self._types[spec.name]["count"]
        sources, ids = np.empty(edges, np.int64), np.empty(edges, np.int64)
        offsets = np.zeros(count + 1, np.int64)
        step = max(1, _EDGES_AT_A_TIME * count // max(edges, count, 1))
        for first in range(0, count, step):
            end = min(first + step, count)
            some_sources, degrees, some_ids = self._lists_of(spec, np.arange(first, end))
            offsets[first + 1 : end + 1] = offsets[first] + degrees.cumsum()
            sources[offsets[first] : offsets[end]] = some_sources
            ids[offsets[first] : offsets[end]] = some_ids
        kept = slice(offsets[-1])  # some may be held out
        return (
            torch.from_numpy(sources[kept]),
            torch.from_numpy(offsets),
            torch.from_numpy(ids[kept]),
        )

    def _get_edge_index(self, edge_attr: Any) -> tuple[Tensor, Tensor] | None:
        spec = self._source.edges.get(edge_attr.edge_type)
        if spec is None or edge_attr.layout != pyg.EdgeLayout.CSC:
            return None
        return self._lists(spec)[:2]

    def _edge_to_layout(self, attr: Any, layout: Any, store: bool = False) -> tuple[Tensor, ...]:
        """The permutation gives the dataset's edge ids, which PyG's loaders then give as `e_id`."""
        if store:
            _refuse_change(self)
        sources, offsets, ids = self._lists(self._source.edges[attr.edge_type])
        if layout == pyg.EdgeLayout.CSC:
            return sources, offsets, ids
        destinations = torch.repeat_interleave(offsets.diff())
        if layout == pyg.EdgeLayout.COO:
            return sources, destinations, ids
        sources, order = sources.sort(stable=True)
        starts = torch.searchsorted(sources, torch.arange(attr.size[0] + 1))
        return starts, destinations[order], ids[order]

    def _put_edge_index(self, edge_index: object, edge_attr: object) -> NoReturn:
        _refuse_change(self)

    def _remove_edge_index(self, edge_attr: object) -> NoReturn:
        _refuse_change(self)
