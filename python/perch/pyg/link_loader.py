"""PyG's LinkNeighborLoader."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch_geometric.loader.utils import get_edge_label_index
from torch_geometric.sampler import NegativeSampling

from perch._requests import Request
from perch._splits import HoldOut
from perch._views import Device, Ids, ids_of, view_of
from perch.dataset import Dataset, Path
from perch.errors import InvalidError, UnsupportedError
from perch.group import Group
from perch.pyg._changes import checksums_of
from perch.pyg._loader import BaseLoader
from perch.pyg._settings import Sampling, subgraph_type_of
from perch.pyg._source import OfDataset, TypeSpec, Source, fields_of, put


def _negatives_of(neg_sampling: Any, ratio: float | None) -> Any:
    if ratio and neg_sampling is not None:
        raise InvalidError("both neg_sampling and neg_sampling_ratio are set")
    negatives = NegativeSampling("binary", ratio) if ratio else NegativeSampling.cast(neg_sampling)
    if negatives and (negatives.src_weight is not None or negatives.dst_weight is not None):
        raise UnsupportedError(
            "perch does not support src_weight or dst_weight: negatives are uniform"
        )
    return negatives


class LinkNeighborLoader(BaseLoader):
    """Takes the arguments of `torch_geometric.loader.LinkNeighborLoader`, and yields what that
    yields. The rest are as for `NeighborLoader`. A dataset needs an `edge_label_index`, and its
    splits `valid` and `test` of those links' type are held out unless `hold_out` says otherwise."""

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Tensor | None = None,
        edge_label_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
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
        if (edge_label_time is None) != (time_attr is None):
            raise InvalidError("edge_label_time and time_attr must both be set, or neither")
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
        self.edge_label_index = edge_label_index
        self.neg_sampling = _negatives_of(neg_sampling, neg_sampling_ratio)
        self._is_triplet = self.neg_sampling is not None and self.neg_sampling.is_triplet()
        self._read_links()
        self._ids = self._per_link("input_id", input_id)
        self._times = self._per_link("edge_label_time", edge_label_time)
        self._labels = self._per_link("edge_label", edge_label)
        if self._labels is not None and self._is_triplet:
            raise InvalidError("triplets have no edge_label")
        if self._labels is not None and self.neg_sampling and self._labels.min() == 0:
            self._labels = self._labels + 1  # 0 is for the negatives
        kwargs |= {
            "transform_sampler_output": transform_sampler_output,
            "filter_per_worker": filter_per_worker,
            "neighbor_sampler": neighbor_sampler,
        }
        self._start(len(self._sources), kwargs)

    def _read_links(self) -> None:
        data = self.data
        template = OfDataset(data).template if isinstance(data, Dataset) else data
        try:  # PyG's function checks the argument's form by asserting
            link_type, links = get_edge_label_index(template, self.edge_label_index)
        except (AssertionError, AttributeError) as error:
            raise InvalidError(
                "edge_label_index must be an edge type and its links, or a type in a HeteroData"
            ) from error
        self._link_type = link_type and tuple(link_type)
        if links is None or len(links) != 2:
            raise InvalidError("edge_label_index must give the links here, as a [2, E] tensor")
        ends = [ids_of(links[end], "a row of edge_label_index", copy=True) for end in (0, 1)]
        if len(ends[0]) != len(ends[1]):
            raise InvalidError("the rows of edge_label_index differ in length")
        self._sources, self._destinations = ends
        # Calls take no seed of their own, yet loaders of other links must draw other negatives.
        self._epoch_of_calls = sum(checksums_of([*ends], 1)) % 2**61

    def _per_link(self, name: str, values: Tensor | None) -> Tensor | None:
        if values is not None and len(values) != len(self._sources):
            raise InvalidError(f"{name} has {len(values)} values, for {len(self._sources)} links")
        return None if values is None else values.cpu()

    def _root_keys(self, source: Source) -> dict[str, object]:
        if self._link_type not in source.edges:
            raise InvalidError(f"there is no edge type {self._link_type}: {list(source.edges)}")
        links = source.edges[self._link_type]
        self._prefix = links.prefix
        keys: dict[str, object] = {"links": f"{links.name}/all", "exclude_links": False}
        if self.neg_sampling is not None:
            keys["negatives"] = self.neg_sampling.amount
            keys["negative_mode"] = self.neg_sampling.mode.value
        return keys | self._keys_that_hide(source)

    def _keys_that_hide(self, source: Source) -> dict[str, object]:
        """Keeps a dataset's evaluation links from the model, as a job does by default."""
        if not isinstance(source, OfDataset) or "loader.hold_out" in self._settings:
            return {}
        splits = self._evaluation_splits(source)
        is_timed = any(self._sampling.time_attr in links.tables.values() for links, _ in splits)
        if is_timed and self._settings.get("loader.time_rule") != "until":
            # This hides a link, and leaves later ones their history.
            return {"time_rule": "before"}
        return {"hold_out": [split for _, split in splits]} if splits else {}

    def _evaluation_splits(self, source: OfDataset) -> list[tuple[TypeSpec, str]]:
        """Those of the links' type; or, if it has none, of the types that it may mirror."""
        known = source.dataset.info()["splits"]
        ends = self._link_type and self._link_type[::-2]
        against = [spec for key, spec in source.edges.items() if key and key[::2] == ends]
        for types in [source.edges[self._link_type]], against:
            named = [(t, f"{t.name}/{name}") for t in types for name in ("valid", "test")]
            if splits := [(links, split) for links, split in named if split in known]:
                return splits
        return []

    def _request(self, positions: Ids, key: tuple[int, int, int]) -> Request:
        times = None
        if self._times is not None:
            times = view_of(self._times[torch.from_numpy(positions)], "edge_label_time")
        return Request(self._sources[positions], key, self._destinations[positions], times)

    def _add_pairs(self, out: Any, arrays: dict[str, Any], index: Tensor) -> None:
        fields = fields_of(out, self._link_type)
        pairs = fields["edge_label_index"] = arrays[self._prefix + "edge_label_index"]
        count = pairs.shape[1]
        labels = None if self.neg_sampling is None else arrays[self._prefix + "edge_label"]
        if self._labels is not None:
            negatives = self._labels.new_zeros(count - len(index), *self._labels.shape[1:])
            labels = torch.cat([self._labels[index], negatives]).to(pairs.device)
        put(fields, "edge_label", labels)
        times = (
            None if self._times is None else self._times[index[torch.arange(count) % len(index)]]
        )
        put(fields, "edge_label_time", times)

    def _add_triplets(self, out: Any, arrays: dict[str, Any], index: Tensor) -> None:
        start, _, end = self._link_type or (None, None, None)
        for name in ("edge_label_index", "edge_label_time"):
            put(fields_of(out, self._link_type), name, None)
        for node_type, name in (start, "src_index"), (end, "dst_pos_index"), (end, "dst_neg_index"):
            fields = fields_of(out, node_type)
            fields[name] = arrays[self._prefix + name]
            put(fields, "seed_time", None if self._times is None else self._times[index])

    def _add_roots(self, out: Any, arrays: dict[str, Any], positions: Ids) -> None:
        index = torch.from_numpy(positions)
        fields_of(out, self._link_type)["input_id"] = (
            index if self._ids is None else self._ids[index]
        )
        (self._add_triplets if self._is_triplet else self._add_pairs)(out, arrays, index)
