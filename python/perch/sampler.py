"""Roots in, one block of edges for each layer out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from perch._splits import HoldOut, hold_out_key
from perch._views import CPU, Dense, DenseLike, Device, is_tensor
from perch.dataset import Dataset, Path, as_dataset, default_roots
from perch.errors import InvalidError, UnsupportedError
from perch.group import Group
from perch.runtime import Runtime, RuntimeOwner


class Block(NamedTuple):
    """One layer's edges. Its sources are the first `size[0]` nodes of the sample, and its
    destinations the first `size[1]`."""

    edge_index: Any
    e_id: Any  # None unless the sampler has `edge_ids`
    size: tuple[int, int]

    def to(self, *args: Any, **kwargs: Any) -> Block:
        """As `Tensor.to`."""
        e_id = None if self.e_id is None else self.e_id.to(*args, **kwargs)
        return Block(self.edge_index.to(*args, **kwargs), e_id, self.size)


class Sample(NamedTuple):
    n_id: Any  # the roots, and then the other nodes
    batch_size: int
    blocks: list[Block]  # the input layer's first


class Sampler(RuntimeOwner):
    """Samples `graph`, a [2, E] array of edges or a dataset with one type of nodes and of edges.

    `fanout` starts with the hop from the roots. With `expand="all"` each layer draws afresh for all
    of its destinations, as in Quiver and DGL. With "new" a node is drawn for once, as in PyG.
    `hold_out` names splits of edges to leave out, and `settings` are further keys of a job. Any
    number of threads may share a sampler.
    """

    def __init__(
        self,
        graph: Dense | Dataset | Path,
        fanout: Sequence[int],
        *,
        num_nodes: int | None = None,
        expand: Literal["all", "new"] = "all",
        replace: bool = False,
        edge_ids: bool = False,
        hold_out: HoldOut = None,
        policy: Path = "auto",
        device: Device = "cpu",
        group: Group | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(graph, Dataset | str | os.PathLike):
            graph = Dataset.from_edges(graph, num_nodes)
        elif num_nodes is not None:
            raise InvalidError("num_nodes is for an array of edges; a dataset has its own")
        dataset = as_dataset(graph)
        if len(dataset.node_types) != 1 or len(dataset.edge_types) != 1:
            raise UnsupportedError("blocks are for one type of nodes and edges; see Runtime.sample")
        loader = {"roots": default_roots(dataset), "tables": [], "fanout": list(fanout)}
        rules = {"expand": expand, "replace": replace, "edge_ids": edge_ids}
        keys = {f"loader.{key}": value for key, value in (loader | rules).items()}
        keys |= hold_out_key(hold_out)
        self.runtime = Runtime(
            dataset, group=group, policy=policy, device=device, **keys | settings
        )
        if self.runtime.settings["loader.subgraph"] != "directional":
            raise InvalidError("only a directional subgraph has a block for each layer")
        self._layers_share_hops = self.runtime.settings["loader.expand"] == "new"

    def sample(self, roots: DenseLike, key: tuple[int, int, int] | None = None) -> Sample:
        """Gives tensors if `roots` is one or the device is a GPU, and otherwise NumPy's arrays.
        Without a `key`, each call draws anew."""
        batch = self.runtime.sample(roots, key=key, tables=False)
        as_tensors = is_tensor(roots) or self.runtime._gpus[0] != CPU
        labelled: dict[str, Any] = batch.torch() if as_tensors else batch.numpy()
        arrays = {label.rpartition("/")[2]: array for label, array in labelled.items()}
        nodes = list(accumulate(map(int, arrays["num_sampled_nodes"])))
        ends = [0, *accumulate(map(int, arrays["num_sampled_edges"]))]
        blocks = []
        for hop in reversed(range(len(ends) - 1)):
            edges = slice(0 if self._layers_share_hops else ends[hop], ends[hop + 1])
            e_id = arrays["e_id"][edges] if "e_id" in arrays else None
            blocks.append(Block(arrays["edge_index"][:, edges], e_id, (nodes[hop + 1], nodes[hop])))
        return Sample(arrays["n_id"], nodes[0], blocks)
