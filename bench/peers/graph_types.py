"""The types of the typed benchmark graph, which its writer and its readers share."""

from __future__ import annotations

from typing import NamedTuple


class EdgeType(NamedTuple):
    source: str
    name: str
    target: str


NODE_TYPES = ("user", "item")
ROOT_TYPE = "user"

# By target and then source type, which is the order that GraphBolt needs within a list.
EDGE_TYPES = (
    EdgeType("user", "follows", "user"),
    EdgeType("item", "rev_buys", "user"),
    EdgeType("user", "buys", "item"),
    EdgeType("item", "resembles", "item"),
)
