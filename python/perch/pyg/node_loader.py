"""PyG's NeighborLoader."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from perch._requests import Request
from perch._splits import HoldOut
from perch._views import Device, Ids, ids_of, view_of
from perch.dataset import Dataset, Path, default_roots
from perch.errors import InvalidError
from perch.group import Group
from perch.pyg._loader import BaseLoader
from perch.pyg._settings import Sampling, subgraph_type_of
from perch.pyg._source import OfData, OfDataset, Source, fields_of, put

_ROOTS = "roots"


def _node_counts(data: Any) -> dict[str | None, int]:
    graph = OfDataset(data).template if isinstance(data, Dataset) else data
    if isinstance(graph, Data):
        return {None: graph.num_nodes}
    return {name: store.num_nodes for name, store in graph.node_items()}


class NeighborLoader(BaseLoader):
    """Takes the arguments of `torch_geometric.loader.NeighborLoader`, and yields what that yields.

    `data` may also be a perch dataset or its folder. `hold_out` names splits of edges to leave out,
    `policy` places the rows, `device` is where batches arrive, a `group`'s ranks share the stores,
    and `settings` are further keys of a job.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: None = None,
        directed: bool = True,
        *,
        input_id: Tensor | None = None,
        hold_out: HoldOut = None,
        policy: Path = "auto",
        device: Device = "cpu",
        group: Group | None = None,
        settings: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if input_time is not None and time_attr is None:
            raise InvalidError("input_time is set, but time_attr is not")
        kind = subgraph_type_of(subgraph_type, directed)
        sampling = Sampling(
            num_neighbors,
            replace,
            kind,
            disjoint,
            temporal_strategy,
            time_attr,
            weight_attr,
            is_sorted,
        )
        self._prepare(
            data, sampling, transform=transform, hold_out=hold_out, policy=policy, device=device,
            group=group, settings=settings,
        )  # fmt: skip
        self.input_nodes, self.input_time, self.input_id = input_nodes, input_time, input_id
        self._read_input()
        kwargs |= {
            "transform_sampler_output": transform_sampler_output,
            "filter_per_worker": filter_per_worker,
            "neighbor_sampler": neighbor_sampler,
        }
        self._start(len(self._roots), kwargs)

    def _read_input(self) -> None:
        nodes, counts = self.input_nodes, _node_counts(self.data)
        self._type: str | None = None
        if isinstance(nodes, str):
            self._type, nodes = nodes, None
        elif isinstance(nodes, tuple | list) and len(nodes) == 2 and isinstance(nodes[0], str):
            self._type, nodes = nodes
        if self._type not in counts:
            wanted = "no type" if None in counts else f"one of the types {list(counts)}"
            raise InvalidError(f"input_nodes must name {wanted}, not {self._type!r}")
        nodes = torch.arange(counts[self._type]) if nodes is None else torch.as_tensor(nodes)
        is_mask = nodes.dtype == torch.bool
        if nodes.ndim != 1:
            raise InvalidError(f"input_nodes must have one dimension, not {list(nodes.shape)}")
        self._roots = ids_of(
            nodes.nonzero().flatten() if is_mask else nodes, "input_nodes", copy=True
        )
        self._ids = self._roots if is_mask else None
        if self.input_id is not None:
            self._ids = ids_of(self.input_id, "input_id", copy=True)
        self._times = None if self.input_time is None else self.input_time.cpu()
        for name, values in ("input_id", self._ids), ("input_time", self._times):
            if values is not None and len(values) != len(self._roots):
                raise InvalidError(f"{name} has {len(values)} values, for {len(self._roots)} nodes")

    def _root_keys(self, source: Source) -> dict[str, object]:
        name = source.nodes[self._type].name
        keys: dict[str, object] = {"roots": default_roots(source.dataset, name)}
        # The ranks of a group must have one dataset, and each has its own roots.
        if isinstance(source, OfData) and self._group is None and len(self._roots):
            source.dataset._add_split_ids(_ROOTS, self._roots, name)
            keys["roots"] = f"{name}/{_ROOTS}"
        if self._times is not None:
            is_own = self._group is None and len(self._times)
            keys["root_time"] = self._times.max().item() if is_own else 0
        return keys

    def _request(self, positions: Ids, key: tuple[int, int, int]) -> Request:
        if self._times is None:
            return Request(self._roots[positions], key)
        times = view_of(self._times[torch.from_numpy(positions)], "input_time")
        return Request(self._roots[positions], key, times=times)

    def _add_roots(self, out: Any, arrays: dict[str, Any], positions: Ids) -> None:
        fields = fields_of(out, self._type)
        fields["input_id"] = torch.from_numpy(
            positions if self._ids is None else self._ids[positions]
        )
        times = None if self._times is None else self._times[torch.from_numpy(positions)]
        put(fields, "seed_time", times)
        fields["batch_size"] = len(positions)
