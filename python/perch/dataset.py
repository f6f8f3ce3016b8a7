"""A folder in perch's format, or the caller's own arrays wrapped as one."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from perch import _native
from perch._borrowing import BorrowedArrays
from perch._splits import as_mask, is_mask, may_be_split, members_of, own_split_name, splits_among
from perch._views import DTYPES, Dense, DenseLike, Ids, View, ids_of, is_tensor, numpy_at, view_of
from perch.errors import InvalidError, RangeError

Path: TypeAlias = str | os.PathLike[str]
Relation: TypeAlias = tuple[str, str, str]  # the sources' type, the edge type, the destinations'

PLAIN_NODES, PLAIN_EDGES = "node", "edge"
_MOST_PARTS = 256


def _count_nodes(edge_index: Dense, arrays: Mapping[str, DenseLike]) -> int:
    for keyword, array in arrays.items():
        if not keyword.startswith("edge_") and (
            not may_be_split(keyword) or is_mask(keyword, array)
        ):
            return len(array)
    return 0 if 0 in edge_index.shape else int(edge_index.max()) + 1


class Dataset:
    """Opens the folder at `path`, or without one starts an empty dataset for the `add_` methods.

    `type` may be left out where there is one node type. The dataset keeps the values that its
    arrays have when they are added, by copying those that could change. With `borrow`, the caller
    promises that none will, and only those that are not contiguous are copied.
    """

    def __init__(self, path: Path | None = None, *, borrow: bool = False) -> None:
        if borrow and path is not None:
            raise InvalidError("borrow is for arrays, not for a dataset's folder")
        self._borrows = borrow
        self._has_ranges = False
        self._borrowed = BorrowedArrays()
        if path is None:
            self._handle = _native.dataset_create(self._borrowed)
        else:
            self._handle = _native.dataset_open(os.fsencode(path))

    @classmethod
    def _of_job(cls, job: _native.Handle) -> Self:
        dataset = cls()
        dataset._handle = _native.job_open_dataset(job)
        return dataset

    @classmethod
    def from_edges(
        cls,
        edge_index: Dense,
        num_nodes: int | None = None,
        *,
        undirected: bool = False,
        borrow: bool = False,
        **arrays: DenseLike,
    ) -> Self:
        """A plain graph. As for `perch import`, NAME_idx and NAME_mask are splits, edge_NAME is an
        edge table, and the other arrays are node tables. `num_nodes` defaults to the length of a
        node table or a mask, or else to the largest id plus one."""
        dataset = cls(borrow=borrow)
        count = _count_nodes(edge_index, arrays) if num_nodes is None else num_nodes
        dataset.add_nodes(count)
        dataset.add_edges(edge_index, undirected=undirected)
        dataset._add_by_names(arrays, count)
        return dataset

    def _add_by_names(self, arrays: Mapping[str, DenseLike], count: int) -> None:
        """An array such as `test_ids` or `mask_test` is a table if it has a row for each node. It
        is then a split only if it is a mask."""
        splits: dict[str, DenseLike] = {}
        for name, array in arrays.items():
            is_table = not may_be_split(name) or (not own_split_name(name) and len(array) == count)
            if is_table:
                self.add_table(name, array, PLAIN_EDGES if name.startswith("edge_") else None)
            if may_be_split(name) and is_mask(name, array):
                splits[name] = as_mask(array, name)
            elif not is_table:
                splits[name] = array
        for split, name in splits_among(splits):
            self.add_split(split, splits[name])

    def _keep(self, array: DenseLike, name: str) -> View:
        return self._borrowed.keep(array, name, borrow=self._borrows)

    def add_nodes(self, count: int, type: str | None = None) -> None:
        _native.add_nodes(self._handle, type, count)

    def add_edges(
        self, edge_index: DenseLike, relation: Relation | None = None, *, undirected: bool = False
    ) -> None:
        """Sorts a [2, E] array of sources and destinations into a copy."""
        edges = view_of(edge_index, "edge_index")
        _native.add_edges(self._handle, relation or (None, None, None), edges, undirected)

    def add_csc(
        self, offsets: DenseLike, sources: DenseLike, relation: Relation | None = None
    ) -> None:
        """Takes lists in which node v's in-neighbours are sources[offsets[v]:offsets[v + 1]]."""
        starts = ids_of(offsets, "offsets", copy=is_tensor(offsets))
        lists = self._keep(starts, "offsets"), self._keep(sources, "sources")
        _native.add_csc(self._handle, relation or (None, None, None), *lists)

    def add_table(self, name: str, rows: DenseLike, type: str | None = None) -> None:
        """Takes a row for each node or edge of `type`. Further dimensions are flattened."""
        _native.add_table(self._handle, type, name, self._keep(rows, name))

    def add_range(self, name: str, rows: DenseLike, type: str | None = None) -> None:
        """Takes this rank's rows of a node table. The ranks' ranges follow one another."""
        _native.add_range(self._handle, type, name, self._keep(rows, name))
        self._has_ranges = True

    def add_split(self, name: str, ids: DenseLike, type: str | None = None) -> None:
        """Takes the ids of nodes or edges of `type`, or a boolean mask over all of them."""
        self._add_split_ids(name, members_of(ids, name, self._count_of(type)), type)

    def _add_split_ids(self, name: str, ids: Ids, type: str | None) -> None:
        _native.add_split(self._handle, type, name, self._keep(ids, name))

    def _count_of(self, type: str | None) -> int:
        """How many ids a type of nodes or edges has."""
        counts = self.node_types
        if type is None and len(counts) == 1:
            return next(iter(counts.values()))
        counts |= {edges["type"]: edges["id_count"] for edges in self.info()["edge_types"]}
        if type not in counts:
            raise InvalidError(f"type is one of {list(counts)}, not {type!r}")
        return counts[type]

    def info(self) -> dict[str, Any]:
        """What `perch info --json` prints."""
        return _native.report(self._handle)

    @property
    def node_types(self) -> dict[str, int]:
        """The number of nodes of each type."""
        return {nodes["type"]: nodes["count"] for nodes in self.info()["node_types"]}

    @property
    def edge_types(self) -> list[Relation]:
        return [(edges["from"], edges["type"], edges["to"]) for edges in self.info()["edge_types"]]

    def _table_names(self, type: str) -> list[str]:
        """A type that only mirrors another has that one's."""
        info = self.info()
        originals = {edges["type"]: edges["reverse_of"] for edges in info["edge_types"]}
        owner = originals.get(type) or type
        tables = info["tables"].items()
        return [label.rpartition("/")[2] for label, table in tables if table["type"] == owner]

    @property
    def _is_typed(self) -> bool:
        """False for one type of nodes and edges, `node` and `edge`, whose tables' names differ."""
        return (
            list(self.node_types) != [PLAIN_NODES]
            or any(name != PLAIN_EDGES for _, name, _ in self.edge_types)
            or not set(self._table_names(PLAIN_NODES)).isdisjoint(self._table_names(PLAIN_EDGES))
        )

    def _find(self, label: str, among: str) -> tuple[str | None, str]:
        """The type and name of "TYPE/NAME", or of a "NAME" that only one type has."""
        known = self.info()[among]
        matches = [each for each in known if each.endswith(f"/{label}") or each == label]
        if len(matches) > 1:
            raise InvalidError(f"several types have {label!r}; name one, as {matches[-1]!r}")
        type, _, name = (matches[0] if matches else label).rpartition("/")
        return type or None, name

    def table(self, name: str) -> tuple[str, tuple[int, ...]]:
        """The dtype and shape of "NAME" or "TYPE/NAME". `Runtime.gather` reads its rows."""
        type, name = self._find(name, "tables")
        _, dtype, shape, _ = _native.dataset_table(self._handle, type, name)
        counts = self.node_types  # of which a range is only this rank's
        return DTYPES[dtype], (counts.get(type or next(iter(counts)), shape[0]), *shape[1:])

    def split(self, name: str) -> NDArray[np.int64]:
        """A copy of the ids in "NAME" or "TYPE/NAME"."""
        place = _native.dataset_split(self._handle, *self._find(name, "splits"))
        return numpy_at(place, self._handle, is_writable=False).astype(np.int64)

    def original_id(self, node: int, type: str | None = None) -> int | str:
        """The node's id in the files that it was imported from."""
        return _native.original_id(self._handle, type, node)

    def find_node(self, id: int | str, type: str | None = None) -> int:
        """The node that had this id in those files."""
        return _native.find_node(self._handle, type, os.fsencode(str(id)))

    def write_parts(
        self, output: Path, parts: int, owners: DenseLike | Mapping[str, DenseLike]
    ) -> dict[str, Any]:
        """Writes a dataset in parts, given each node's part, by type if there are several.
        Returns the cut and the parts' sizes."""
        types = list(self.node_types)
        by_type = owners if isinstance(owners, Mapping) else dict.fromkeys(types[:1], owners)
        if set(by_type) != set(types):
            raise InvalidError(f"there are owners for {list(by_type)}, but the types are {types}")
        views = []
        for name in types:
            ids = ids_of(by_type[name], "owners")
            for wrong in ids[(ids < 0) | (ids >= _MOST_PARTS)][:1]:
                raise RangeError(f"a node of {name!r} is given to part {wrong}, of {parts}")
            views.append(view_of(ids.astype(np.uint8), "owners"))
        with self._borrowed:
            return _native.write_parts(self._handle, os.fsencode(output), parts, tuple(views))

    def __repr__(self) -> str:
        info = self.info()
        return (
            f"Dataset(nodes={info['nodes']}, edges={info['edges']}, tables={list(info['tables'])})"
        )


def as_dataset(dataset: Dataset | Path) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else Dataset(dataset)


def default_roots(dataset: Dataset, type: str | None = None) -> str:
    """What to plan for when the caller will bring roots: a split named train, or else all."""
    info = dataset.info()
    types = [type] if type else list(dataset.node_types)
    for name in types:
        label = "train" if len(info["node_types"]) == 1 else f"{name}/train"
        if info["splits"].get(label):
            return f"{name}/train"
    return f"{types[0]}/all"
