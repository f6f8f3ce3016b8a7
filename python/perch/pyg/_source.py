"""A loader's `data` as a perch dataset, and the way back from a batch to a Data or HeteroData."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader.utils import index_select

from perch._splits import as_mask, splits_among
from perch._views import Dense, dtype_of
from perch.dataset import PLAIN_EDGES, PLAIN_NODES, Dataset
from perch.errors import InvalidError, UnsupportedError
from perch.pyg._changes import checksums_of, layout_of
from perch.pyg._names import EdgeType, StoreKey, perch_names, pyg_types

# A table cannot share a name with one of these, which a batch has of its own.
_BATCH_ARRAYS = {
    *("n_id", "e_id", "batch", "num_sampled_nodes", "num_sampled_edges", "input_id"),
    *("edge_label_index", "edge_label", "src_index", "dst_pos_index", "dst_neg_index"),
}


@dataclass
class TypeSpec:
    """One type of nodes or edges, and which of its attributes a batch gets from where."""

    key: StoreKey
    name: str
    prefix: str = ""  # of its arrays in a batch
    ids_label: str = ""  # of its n_id or e_id there
    labels: Sequence[tuple[str, str]] = ()  # each attribute that is one of those arrays as it is
    tables: dict[str, str] = field(default_factory=dict)  # attributes that perch gathers
    copied: set[str] = field(default_factory=set)  # those that it may gather from a copy
    row_shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # of those it flattens
    indexed: dict[str, int] = field(default_factory=dict)  # the others, with their dimension
    device: torch.device | None = None  # of an edge_index that is not on the CPU
    is_in_graph: bool = True  # links may be of a type that has no edges

    def set_labels(self, is_typed: bool, ids: str, sampled: Sequence[str]) -> None:
        """As in PyG, the data's own `ids` are kept, and what is `sampled` replaces the data's."""
        self.prefix = f"{self.name}/" if is_typed else ""
        self.ids_label = self.prefix + ids
        names = self.tables | ({} if ids in self.tables or ids in self.indexed else {ids: ids})
        for name in sampled:
            names[name] = name
            self.indexed.pop(name, None)
            self.row_shapes.pop(name, None)
        self.labels = [(attribute, self.prefix + name) for attribute, name in names.items()]


def fields_of(data: Any, key: StoreKey) -> dict[str, Any]:
    """A store's own dictionary, which PyG keeps private. Setting a batch's attributes through
    `data` would take longer than sampling a root does."""
    if key is None:
        store = data._store
    else:
        store = data.get_edge_store(*key) if isinstance(key, tuple) else data.get_node_store(key)
    fields: dict[str, Any] = store._mapping
    return fields


def put(fields: dict[str, Any], name: str, value: object) -> None:
    """As in PyG, None removes an attribute."""
    if value is None:
        fields.pop(name, None)
    else:
        fields[name] = value


def _rows_at(rows: Dense, ids: Tensor) -> Tensor:
    if isinstance(rows, np.ndarray):
        return torch.as_tensor(rows.take(ids.cpu().numpy(), 0), device=ids.device)
    return rows.index_select(0, ids) if ids.is_cpu else rows[ids.cpu()].to(ids.device)


def _fill(spec: TypeSpec, fields: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Turns a copy of the template's store into a batch's."""
    for attribute, label in spec.labels:
        if label in arrays:
            fields[attribute] = arrays[label]
        elif attribute in fields:
            del fields[attribute]
    if spec.ids_label not in arrays:  # edges that were made bidirectional
        for attribute in (*spec.tables, *spec.indexed):
            fields.pop(attribute, None)
    elif spec.row_shapes or spec.indexed:
        _reshape_and_index(spec, fields, arrays[spec.ids_label])


def _reshape_and_index(spec: TypeSpec, fields: dict[str, Any], ids: Tensor) -> None:
    for attribute, shape in spec.row_shapes.items():
        fields[attribute] = fields[attribute].view(len(ids), *shape)
    for attribute, dim in spec.indexed.items():
        value = fields[attribute]
        device = value.device if isinstance(value, Tensor) else "cpu"
        fields[attribute] = index_select(value, ids.to(device), dim=dim)


class Source(ABC):
    template: Any  # what each batch starts as a copy of
    dataset: Dataset
    nodes: dict[StoreKey, TypeSpec]
    edges: dict[StoreKey, TypeSpec]
    copies: Sequence[tuple[TypeSpec, str]] = ()  # the attributes that perch has copies of

    @property
    def is_hetero(self) -> bool:
        return None not in self.nodes

    @property
    def specs(self) -> list[TypeSpec]:
        return [*self.nodes.values(), *self.edges.values()]

    def _set_labels(self) -> None:
        is_typed = self.dataset._is_typed
        for spec in self.nodes.values():
            spec.set_labels(is_typed, "n_id", ("batch", "num_sampled_nodes"))
        for spec in self.edges.values():
            spec.set_labels(is_typed, "e_id", ("edge_index", "num_sampled_edges"))

    def table_labels(self) -> list[str]:
        mirrors = {each["type"] for each in self.dataset.info()["edge_types"] if each["reverse_of"]}
        owners = [spec for spec in self.specs if spec.name not in mirrors]
        return [f"{spec.name}/{table}" for spec in owners for table in spec.tables.values()]

    @abstractmethod
    def is_of(self, data: object) -> bool:
        """Whether it was made of `data`, and a glance shows no change since."""

    @abstractmethod
    def watch(self, report: dict[str, Any]) -> None:
        """Called with the report of the runtime that has just placed it."""

    @abstractmethod
    def was_edited(self) -> bool:
        """Whether anything that perch has a copy of has changed. It reads all of that."""

    def read_in_place(self, arrays: dict[str, Any]) -> None:
        """Gives a batch the present rows of the tables that perch has copies of."""
        for spec, attribute in self.copies:
            ids = arrays.get(spec.ids_label)
            if ids is not None:
                rows = fields_of(self.template, spec.key)[attribute]
                arrays[spec.prefix + spec.tables[attribute]] = _rows_at(rows, ids)

    def subgraph(self, arrays: dict[str, Any]) -> Any:
        out = self.template.__copy__()
        for key, spec in self.nodes.items():
            fields = fields_of(out, key)
            _fill(spec, fields, arrays)
            if "num_nodes" in fields:
                fields["num_nodes"] = arrays[spec.ids_label].shape[0]
        for key, spec in self.edges.items():
            if spec.is_in_graph:
                if key is not None:  # a Data has one store for both
                    fields = fields_of(out, key)
                _fill(spec, fields, arrays)
                if spec.device is not None:
                    fields["edge_index"] = fields["edge_index"].to(spec.device)
        return out


class OfDataset(Source):
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        counts, edge_types = dataset.node_types, [name for _, name, _ in dataset.edge_types]
        if (list(counts), edge_types) == ([PLAIN_NODES], [PLAIN_EDGES]):
            self.template = Data(num_nodes=counts[PLAIN_NODES])
            self.nodes = {None: TypeSpec(None, PLAIN_NODES)}
            self.edges = {None: TypeSpec(None, PLAIN_EDGES)}
        else:
            self.template = HeteroData({name: {"num_nodes": counts[name]} for name in counts})
            self.nodes = {name: TypeSpec(name, name) for name in counts}
            self.edges = {key: TypeSpec(key, name) for key, name in pyg_types(dataset).items()}
        for spec in self.specs:
            spec.tables = {name: name for name in dataset._table_names(spec.name)}
        if not self.is_hetero:  # whose one store has both
            shared = self.nodes[None].tables.keys() & self.edges[None].tables.keys()
            self.edges[None].tables = {
                f"edge_{name}" if name in shared else name: name for name in self.edges[None].tables
            }
        self._set_labels()

    def is_of(self, data: object) -> bool:
        return data is self.dataset

    def watch(self, report: dict[str, Any]) -> None:
        """A dataset is constant."""

    def was_edited(self) -> bool:
        return False


def _can_hold(value: object, dim: int) -> bool:
    if isinstance(value, Tensor):
        if value.requires_grad or not value.is_cpu or value.layout != torch.strided:
            return False
    elif not isinstance(value, np.ndarray):
        return False
    has_rows = value.ndim > 0 and dim % value.ndim == 0
    return has_rows and 0 not in value.shape[1:] and dtype_of(value) is not None


def _lies_in_rows(value: Dense) -> bool:
    """Whether perch can read it where it is."""
    if isinstance(value, Tensor):
        return value.is_contiguous() and not value.is_neg()
    return value.flags.c_contiguous and value.flags.aligned


def _copy_on_host(value: Any) -> Dense:
    return value.detach().to("cpu", copy=True) if isinstance(value, Tensor) else np.array(value)


class OfData(Source):
    """Wraps the attributes where they are. PyTorch indexes those that perch cannot hold: any on a
    GPU or with gradients, and any whose rows are not the first dimension."""

    def __init__(
        self, data: Any, sampled_by: Collection[str], link_type: EdgeType | None, is_sorted: bool
    ) -> None:
        self.template = data
        self.dataset = Dataset(borrow=True)
        self._sampled_by = sampled_by
        self._layouts: list[tuple[Dense, object]] = []
        self._versions: list[tuple[Tensor, int]] = []
        self._watched: list[Dense] = []  # what perch has copies of
        if isinstance(data, HeteroData):
            self.nodes = {name: TypeSpec(name, name) for name in data.node_types}
            edge_types = list(dict.fromkeys([*data.edge_types, *filter(None, [link_type])]))
            names = perch_names(data.node_types, edge_types)
            self.edges = {key: TypeSpec(key, name) for key, name in names.items()}
            self._stores = dict(data.node_items()) | dict(data.edge_items())
        else:
            self.nodes = {None: TypeSpec(None, PLAIN_NODES)}
            self.edges = {None: TypeSpec(None, PLAIN_EDGES)}
            self._stores = {None: data.stores[0]}
        for spec in self.nodes.values():
            self._add_nodes(spec)
        for spec in self.edges.values():
            self._add_edges(spec, is_sorted)
        self._seen = [(store._mapping, dict(store)) for store in data.stores]
        self._set_labels()

    def _sample_by(self, value: Dense) -> None:
        """Notes edges, times or weights, which even a single request cannot read in place."""
        self._layouts.append((value, layout_of(value)))
        self._watched.append(value)
        if isinstance(value, Tensor) and not value.is_inference():
            self._versions.append((value, value._version))

    def watch(self, report: dict[str, Any]) -> None:
        memories = [each for each in report["plan"]["memories"] if each["kind"] != "caller"]
        placed = {content["source"] for each in memories for content in each["contents"]}
        self.copies = [
            (spec, attribute)
            for spec in self.specs
            for attribute, table in spec.tables.items()
            if attribute in spec.copied or not placed.isdisjoint([table, f"{spec.name}/{table}"])
        ]
        self._watched += [
            self._stores[spec.key][attribute]
            for spec, attribute in self.copies
            if attribute not in self._sampled_by
        ]
        self._threads = report["threads"]
        self._checksums = checksums_of(self._watched, self._threads)

    def was_edited(self) -> bool:
        return checksums_of(self._watched, self._threads) != self._checksums

    def is_of(self, data: object) -> bool:
        for fields, seen in self._seen:
            if len(fields) != len(seen):
                return False
            for name, value in seen.items():
                if fields.get(name) is not value:
                    return False
        for tensor, version in self._versions:
            if tensor._version != version:
                return False
        for value, layout in self._layouts:
            if layout_of(value) != layout:
                return False
        if None not in self.nodes and len(self.template.stores) != len(self._seen):
            return False
        return data is self.template and not self.dataset._borrowed.moved

    def _add_attribute(self, spec: TypeSpec, store: Any, attribute: str) -> None:
        value = store[attribute]
        dim = self.template.__cat_dim__(attribute, value, store)
        table = f"data_{attribute}" if attribute in _BATCH_ARRAYS else attribute
        is_held = _can_hold(value, dim)
        if is_held:
            spec.tables[attribute] = table
            if value.ndim > 2:
                spec.row_shapes[attribute] = tuple(value.shape[1:])
        else:
            spec.indexed[attribute] = dim
        if attribute in self._sampled_by:  # copied, since an edit would unsort the lists
            self._sample_by(value if isinstance(value, np.ndarray) else torch.as_tensor(value))
            self.dataset.add_table(table, _copy_on_host(value), spec.name)
            spec.copied.add(attribute)
        elif is_held:
            self.dataset.add_table(table, value, spec.name)
            self._layouts.append((value, layout_of(value)))
            if not _lies_in_rows(value):
                spec.copied.add(attribute)

    def add_edge_splits(self) -> None:
        """Makes a split of each mask of edges, such as `val_mask` or `edge_test_mask`."""
        for spec in self.edges.values():
            attributes = [each for each in (*spec.tables, *spec.indexed) if each.endswith("_mask")]
            for split, attribute in splits_among(attributes, prefix="edge_"):
                mask = self._stores[spec.key][attribute]
                self.dataset.add_split(split, as_mask(mask, attribute), spec.name)
                self._sample_by(mask)

    def _add_nodes(self, spec: TypeSpec) -> None:
        store = self._stores[spec.key]
        count = self.template.num_nodes if spec.key is None else store.num_nodes
        if count is None:
            raise InvalidError(f"the number of nodes of {spec.name!r} is unknown; set num_nodes")
        self.dataset.add_nodes(int(count), spec.name)
        for attribute in list(store):
            if attribute not in ("num_nodes", "edge_index") and store.is_node_attr(attribute):
                self._add_attribute(spec, store, attribute)

    def _add_sorted(self, edge_index: Tensor, relation: EdgeType) -> None:
        sources, destinations = edge_index.contiguous()
        count = self.dataset.node_types[relation[2]]
        if bool((destinations[1:] < destinations[:-1]).any()):
            raise InvalidError(
                f"is_sorted is set, but {relation[1]!r} is not sorted by destination"
            )
        offsets = torch.searchsorted(destinations, torch.arange(count + 1))
        # A copy, since an edit could otherwise name a node that does not exist.
        self.dataset.add_csc(offsets, sources.clone(), relation)

    def _add_edges(self, spec: TypeSpec, is_sorted: bool) -> None:
        ends = spec.key if isinstance(spec.key, tuple) else (PLAIN_NODES,) * 3
        relation = ends[0], spec.name, ends[2]
        store = self._stores.get(spec.key)
        if store is not None and ("adj_t" in store or "adj" in store):
            raise UnsupportedError("perch samples `edge_index` alone; remove `adj_t` or `adj`")
        if store is None or "edge_index" not in store:
            spec.is_in_graph = False
            self.dataset.add_edges(np.empty((2, 0), np.int64), relation)
            return
        spec.device = None if store.edge_index.is_cpu else store.edge_index.device
        edge_index = store.edge_index
        if isinstance(edge_index, EdgeIndex):
            edge_index = edge_index.as_tensor()
        self._sample_by(edge_index)
        (self._add_sorted if is_sorted else self.dataset.add_edges)(edge_index.cpu(), relation)
        for attribute in list(store):
            if attribute != "edge_index" and store.is_edge_attr(attribute):
                self._add_attribute(spec, store, attribute)
