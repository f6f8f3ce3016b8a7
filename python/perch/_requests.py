"""A request for a batch, in the form that the native module reads."""

from __future__ import annotations

import itertools
import operator
from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypedDict

from perch._views import DenseLike, Ids, View, ids_of, view_of
from perch.errors import InvalidError

Fanout: TypeAlias = Sequence[int] | Mapping[str, Sequence[int]]


class Request(NamedTuple):
    roots: Ids | None
    key: tuple[int, int, int]
    destinations: Ids | None = None
    times: View | None = None
    root_type: str | None = None
    fanout: array[int] | None = None
    hops: int = 0
    fanout_by_type: bool = False
    with_tables: bool = True
    split: str | None = None


class RequestOptions(TypedDict, total=False):
    """What a request for a batch may say beside its roots."""

    key: tuple[int, int, int] | None  # by default the job's seed, epoch 0 and a running number
    root_type: str | None
    fanout: Fanout | None  # by default the job's
    destinations: DenseLike | None  # makes the roots the sources of links
    times: DenseLike | None  # one for each root or link
    tables: bool  # False delivers the subgraph alone
    split: str | None  # in place of roots: the batch of this split that the key names


def _lists_by_type(
    fanout: Mapping[str, Sequence[int]], edge_types: Sequence[str]
) -> list[Sequence[int]]:
    for name in fanout.keys() - {"default", *edge_types}:
        raise InvalidError(f"the fanout names {name!r}, but the edge types are {list(edge_types)}")
    if "default" not in fanout:
        for name in set(edge_types) - fanout.keys():
            raise InvalidError(f"the fanout has no list for {name!r}, and no 'default'")
    if len({len(counts) for counts in fanout.values()}) != 1:
        raise InvalidError("the fanout's lists must have one length; a 0 skips a hop")
    return [fanout[name if name in fanout else "default"] for name in edge_types]


def _with_fanout(request: Request, fanout: Fanout, edge_types: Sequence[str]) -> Request:
    by_type = isinstance(fanout, Mapping)
    lists = _lists_by_type(fanout, edge_types) if isinstance(fanout, Mapping) else [fanout]
    counts = array("i", [operator.index(count) for each in lists for count in each])
    counts.append(0)  # so that no hops have an address too
    hops = len(lists[0]) if lists else 0
    return request._replace(fanout=counts, hops=hops, fanout_by_type=by_type)


class RequestBuilder:
    """Makes one runtime's requests, and numbers those that bring no key."""

    def __init__(self, seed: int, edge_types: Sequence[str]) -> None:
        self._seed, self._edge_types = seed, edge_types
        self._numbers = itertools.count()

    def build(
        self,
        roots: DenseLike | None,
        *,
        key: tuple[int, int, int] | None = None,
        root_type: str | None = None,
        fanout: Fanout | None = None,
        destinations: DenseLike | None = None,
        times: DenseLike | None = None,
        tables: bool = True,
        split: str | None = None,
    ) -> Request:
        if (roots is None) == (split is None) or (roots is None and key is None):
            raise InvalidError("a request needs roots, or else a split and a key")
        ids = None if roots is None else ids_of(roots, "roots")
        ends = None if destinations is None else ids_of(destinations, "destinations")
        if ends is not None and len(ends) != (sources := 0 if ids is None else len(ids)):
            raise InvalidError(f"there are {sources} roots, but {len(ends)} destinations")
        view = None if times is None else view_of(times, "times")
        key = key or (self._seed, 0, next(self._numbers))
        request = Request(ids, key, ends, view, root_type, None, 0, False, tables, split)
        return request if fanout is None else _with_fanout(request, fanout, self._edge_types)
