"""PyG's arguments, as the keys of a job."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch_geometric.sampler import NumNeighbors
from torch_geometric.sampler.base import SubgraphType

from perch.errors import InvalidError, UnsupportedError
from perch.pyg._names import REVERSE
from perch.pyg._source import Source

# The keys of `loader:` that none of PyG's arguments decides.
_FREE_KEYS = (
    *("expand", "time_rule", "time_window"),
    *("exclude_links", "hold_out", "mirrors", "reverse_type", "strict_negatives"),
)


@dataclass(frozen=True)
class Sampling:
    """PyG's arguments that say what a subgraph is."""

    num_neighbors: Any
    replace: bool
    subgraph_type: str
    disjoint: bool
    temporal_strategy: str
    time_attr: str | None
    weight_attr: str | None
    is_sorted: bool

    def _fanout(self, source: Source) -> object:
        given = self.num_neighbors
        counts = given if isinstance(given, NumNeighbors) else NumNeighbors(given)
        if not isinstance(counts.values, Mapping):
            return list(counts.values)
        if not source.is_hetero:
            raise InvalidError("num_neighbors is by edge type, but the graph has no types")
        by_type = {key.to_tuple(): values for key, values in counts.values.items()}
        for key in by_type.keys() - source.edges.keys():
            raise InvalidError(f"num_neighbors names {key}, which is not in the graph")
        absent = [spec.name for spec in source.edges.values() if not spec.is_in_graph]
        fanout = {name: [0] * counts.num_hops for name in absent}
        fanout |= {source.edges[key].name: list(values) for key, values in by_type.items()}
        return fanout if counts.default is None else fanout | {"default": list(counts.default)}

    def keys(self, source: Source) -> dict[str, object]:
        keys = {
            "fanout": self._fanout(source),
            "replace": self.replace,
            "subgraph": self.subgraph_type,
            "disjoint": self.disjoint or self.time_attr is not None,
            "weight": self.weight_attr,
            "tables": source.table_labels(),
            "edge_ids": True,
        }
        if self.time_attr is not None:
            keys |= {"time": self.time_attr, "time_rule": "until"}
        if self.time_attr is not None or self.temporal_strategy != "uniform":
            keys["time_strategy"] = self.temporal_strategy
        return keys

    def arrays_that_pyg_drops(self, source: Source) -> list[str]:
        if self.subgraph_type == "directional":
            return []
        dropped = [spec.prefix + "num_sampled_nodes" for spec in source.nodes.values()]
        if self.subgraph_type == "induced" or not source.is_hetero:
            return dropped
        types = [key for key in source.edges if isinstance(key, tuple)]
        for key in types:
            start, relation, end = key
            reverses = [other for other in types if (other[2], other[0]) == (start, end)]
            named = {REVERSE + relation, relation.removeprefix(REVERSE)} - {relation}
            is_paired = any(other[1] in named for other in reverses)
            if is_paired if start == end else not is_paired and len(reverses) == 1:
                raise UnsupportedError(
                    f"perch cannot make {key} bidirectional as PyG would: it puts reverses in the "
                    f"type itself, or across two node types in one named '{REVERSE}{relation}'"
                )
            if is_paired or start == end:
                dropped.append(source.edges[key].prefix + "e_id")
        return dropped


def subgraph_type_of(subgraph_type: Any, directed: bool) -> str:
    return str(SubgraphType(subgraph_type).value) if directed else "induced"


def free_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat = dict(settings)
    for section in "loader", "cluster":
        flat |= {f"{section}.{key}": value for key, value in flat.pop(section, {}).items()}
    for key in flat:
        is_taken = key.startswith("loader.") and key.removeprefix("loader.") not in _FREE_KEYS
        if is_taken or key in ("seed", "policy", "device", "cluster.roots"):
            raise InvalidError(f"the setting {key!r} follows from the loader's own arguments")
    return flat
