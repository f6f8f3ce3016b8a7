"""What test_ranks.py runs under torchrun. Each step prints its name when it has passed."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist

import perch
from folds import assert_folds_agree
from graphs import assert_same_batch, plain_graph
from perch.autograd import Graph
from perch.pyg import FeatureStore, GraphStore, NeighborLoader
from support import random_edges, rows_of, table_in

WHOLE, PARTS = map(Path, sys.argv[1:])
LOADER = {"fanout": [3, 2], "batch_size": 100, "roots": "all"}
ROUTES = {"cluster.route": "shm"}, {"cluster.route": "ucx"}


def ranks_make_the_batches_of_one_process(group):
    alone = [batch.digest() for batch in perch.Runtime(WHOLE, loader=LOADER).loader()]
    for route in ROUTES:
        with perch.Runtime(PARTS, group=group, policy="file", loader=LOADER, **route) as runtime:
            batches = list(runtime.loader())
        assert [batch.digest() for batch in batches] == alone[group.rank :: 2]


def a_feature_is_spread_over_the_ranks(group):
    x, own = rows_of(100, 8), [slice(0, 70), slice(70, 100)][group.rank]
    scores = np.arange(100) % 10
    for route in ROUTES:
        options = {"hotness": scores[own], "cache": "10%", "group": group} | route
        with perch.Feature(x[own], "partition_cache", **options) as feature:
            assert np.array_equal(feature[::-1], x[::-1])
            assert (feature.runtime.report()["share"]["remote"] > 0) == (route is ROUTES[1])


def rows_that_other_ranks_may_be_reading_cannot_be_moved(group):
    x = torch.ones(3, 2)
    with perch.Feature(x, group=group, borrow=True):
        with pytest.raises(perch.InvalidError, match="other ranks may be reading"):
            x.share_memory_()
    assert x.share_memory_().is_shared()


def ranks_without_a_group_divide_the_host(_):
    whole = perch.Runtime(WHOLE, budget={"host": "100%"}).report()["plan"]["budget"]["host"]
    report = perch.Runtime(WHOLE).report()
    assert report["threads"] <= max(len(os.sched_getaffinity(0)) // 2, 1)
    assert report["plan"]["budget"]["host"] < 0.65 * whole


def pygs_stores_and_loaders_read_other_ranks_parts(group):
    roots = torch.arange(10) + 100 * group.rank
    with FeatureStore(PARTS, "file", group=group, **ROUTES[1]) as rows:
        assert np.array_equal(rows[None, "x", None], table_in(WHOLE, "x"))
        with GraphStore(PARTS, group=group, **ROUTES[1]) as lists:
            assert all(map(torch.equal, lists.csc(), GraphStore(WHOLE).csc()))
            with NeighborLoader(
                (rows, lists), [-1], roots, batch_size=10, settings=ROUTES[1]
            ) as loader:
                assert loader.runtime.report()["cluster"]["ranks"] == 2
                assert_same_batch(next(iter(loader)), NeighborLoader(WHOLE, [-1], roots)(range(10)))
    with NeighborLoader(plain_graph(), [-1], [group.rank], policy="host", group=group) as loader:
        assert_same_batch(loader([0]), NeighborLoader(plain_graph(), [-1], [group.rank])([0]))


def whole_graphs_fold_as_in_one_process(group):
    edges = torch.from_numpy(random_edges(41, 200))
    weights = torch.linspace(0.5, 2, 200)
    for division in "nodes", "columns":
        with Graph(edges, num_nodes=41, weight=weights, division=division, group=group) as graph:
            assert 0 < len(graph.nodes()) < 41
            assert_folds_agree(graph, edges, weights, 41)


def ranks_that_differ_all_fail(group):
    with pytest.raises(perch.InvalidError, match="seed is .* on rank 0, but .* on rank 1"):
        perch.Runtime(PARTS, group=group, seed=group.rank)


def one_ranks_exception_reaches_the_other(group):
    expected = pytest.raises(perch.PeerError, match="rank 1 gave up: .*out of ideas")
    with pytest.raises(KeyError) if group.rank else expected:
        with perch.Runtime(PARTS, group=group):
            if group.rank:
                raise KeyError("out of ideas")


def a_group_without_the_cpu_gets_one_with_gloo(_):
    cuda_only = dist.new_group(backend="cuda:gloo")
    with perch.Feature(rows_of(3, 2), group=perch.Group(cuda_only)) as feature:
        assert len(feature) == 6


def a_rank_that_has_ended_serves_on(group):
    global held
    runtime = perch.Runtime(PARTS, group=group, policy="file", loader=LOADER, **ROUTES[1])
    held = next(runtime.loader()).torch()
    dist.barrier()
    dist.destroy_process_group()
    if group.rank == 1:
        time.sleep(1.5)
        assert np.array_equal(runtime.gather("x", np.arange(2000)), table_in(WHOLE, "x"))


STEPS = [
    ranks_make_the_batches_of_one_process,
    a_feature_is_spread_over_the_ranks,
    rows_that_other_ranks_may_be_reading_cannot_be_moved,
    ranks_without_a_group_divide_the_host,
    pygs_stores_and_loaders_read_other_ranks_parts,
    whole_graphs_fold_as_in_one_process,
    ranks_that_differ_all_fail,
    one_ranks_exception_reaches_the_other,
    a_group_without_the_cpu_gets_one_with_gloo,
    a_rank_that_has_ended_serves_on,
]

dist.init_process_group("gloo")
everyone = perch.Group()
for step in STEPS:
    step(everyone)
    sys.stdout.write(f"{step.__name__}\n")
    sys.stdout.flush()
