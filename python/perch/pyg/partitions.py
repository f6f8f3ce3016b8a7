"""From a folder that `torch_geometric.distributed.Partitioner` wrote to a dataset in parts."""

from __future__ import annotations

import json
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.io.fs import torch_load

from perch._views import DenseLike
from perch.dataset import PLAIN_EDGES, PLAIN_NODES, Dataset, Path, Relation
from perch.errors import FormatError
from perch.pyg._names import StoreKey, perch_names


class _Folder:
    def __init__(self, root: Path) -> None:
        self.root = pathlib.Path(root)
        meta = json.loads(self._path("META.json").read_text())
        self.parts: int = meta["num_parts"]
        self.nodes: dict[StoreKey, str] = {None: PLAIN_NODES}
        self.edges: dict[StoreKey, Relation] = {None: (PLAIN_NODES, PLAIN_EDGES, PLAIN_NODES)}
        if meta["is_hetero"]:
            names = perch_names(meta["node_types"], [tuple(each) for each in meta["edge_types"]])
            self.nodes = {name: name for name in meta["node_types"]}
            self.edges = {key: (key[0], name, key[2]) for key, name in names.items()}

    def _path(self, name: str) -> pathlib.Path:
        if not (self.root / name).is_file():
            raise FormatError(f"{self.root} is not a whole folder of PyG's parts: it has no {name}")
        return self.root / name

    def owners(self, key: StoreKey) -> Tensor:
        name = "node_map.pt" if key is None else f"node_map/{key}.pt"
        owners: Tensor = torch_load(str(self._path(name)))
        return owners

    def in_parts(self, name: str) -> list[Any]:
        return [torch_load(str(self._path(f"part_{part}/{name}.pt"))) for part in range(self.parts)]


def _of_type(files: Sequence[Any], key: StoreKey) -> list[Any]:
    return [file if key is None else file.get(key, {}) for file in files]


def _in_order(what: str, ids: Sequence[Tensor], in_parts: Sequence[Tensor]) -> Tensor:
    order = torch.cat(list(ids))
    if not torch.equal(order.sort().values, torch.arange(len(order))):
        raise FormatError(f"the parts do not hold each of {what} once")
    whole = in_parts[0].new_empty(len(order), *in_parts[0].shape[1:])
    for rows, values in zip(ids, in_parts):
        whole[rows] = values
    return whole


def _add_features(dataset: Dataset, type: str, ids: Sequence[Tensor], files: Sequence[Any]) -> None:
    for name, first in files[0].get("feats", {}).items():
        if first is not None:
            in_parts = [file["feats"][name] for file in files]
            dataset.add_table(name, _in_order(f"the rows of {type}/{name}", ids, in_parts), type)


def _add_nodes(dataset: Dataset, folder: _Folder, owners: Mapping[str, Tensor]) -> None:
    files = folder.in_parts("node_feats")
    for key, name in folder.nodes.items():
        own = _of_type(files, key)
        dataset.add_nodes(len(owners[name]), name)
        _add_features(dataset, name, [file.get("id", file["global_id"]) for file in own], own)
        if "time" in own[0]:  # of which each part has all
            dataset.add_table("time", own[0]["time"], name)


def _add_edges(dataset: Dataset, folder: _Folder) -> None:
    graphs, files = folder.in_parts("graph"), folder.in_parts("edge_feats")
    first = 0  # PyG numbers the edges of all types in one run
    for key, relation in folder.edges.items():
        what, own = f"the edges of {relation[1]}", _of_type(files, key)
        ids = [graph["edge_id"] - first for graph in _of_type(graphs, key)]
        ends = [torch.stack([graph["row"], graph["col"]], 1) for graph in _of_type(graphs, key)]
        dataset.add_edges(_in_order(what, ids, ends).T, relation)
        _add_features(dataset, relation[1], ids, own)
        if "edge_time" in own[0]:
            times = _in_order(what, ids, [file["edge_time"] for file in own])
            dataset.add_table("time", times, relation[1])
        first += sum(map(len, ids))


def convert_partitions(
    root: Path,
    output: Path,
    *,
    tables: Mapping[str, DenseLike] | None = None,
    splits: Mapping[str, DenseLike] | None = None,
) -> dict[str, Any]:
    """Writes a dataset with the same parts and the original graph's ids, and reports on it.

    PyG's folder has `x`, `edge_attr` and times, but no labels or splits. Give those as `tables` and
    as `splits` of ids or masks, by "NAME" or "TYPE/NAME". The whole graph is held in memory
    meanwhile. The files are pickles, which can run code: convert only those that you trust.
    """
    folder, dataset = _Folder(root), Dataset(borrow=True)
    owners = {name: folder.owners(key) for key, name in folder.nodes.items()}
    _add_nodes(dataset, folder, owners)
    _add_edges(dataset, folder)
    for add, arrays in (dataset.add_table, tables), (dataset.add_split, splits):
        for label, array in (arrays or {}).items():
            type, _, name = label.rpartition("/")
            add(name, array, type or None)
    return dataset.write_parts(output, folder.parts, owners)
