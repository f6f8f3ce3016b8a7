"""No link that is held out, nor any mirror of one, is in a batch."""

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData

import perch
from perch.autograd import Graph
from perch.pyg import FeatureStore, GraphStore, LinkNeighborLoader, NeighborLoader
from support import perch_json

pytestmark = pytest.mark.usefixtures("without_pci")

NODES, LINKS = 60, 400
SPLITS = {"train": np.arange(300), "valid": np.arange(300, 340), "test": np.arange(340, 400)}
RATES, CITES = ("user", "rates", "item"), ("paper", "cites", "paper")
NAMINGS = [
    (RATES, "rev_rates"),
    (RATES, "rated_by"),
    (CITES, "cited_by"),
    (RATES, None),
    (CITES, None),
]
REVERSES = [(*naming, False) for naming in NAMINGS] + [(*naming, True) for naming in NAMINGS[1:]]


def random_links():
    """No two join the same nodes, either way round."""
    random = np.random.default_rng(0)
    pairs = np.stack(np.triu_indices(NODES, 1))
    pairs = pairs[:, random.permutation(pairs.shape[1])[:LINKS]]
    return np.where(random.random(LINKS) < 0.5, pairs, pairs[::-1])


EDGES = random_links()
SHUFFLED_REVERSES = EDGES[::-1, np.random.default_rng(1).permutation(LINKS)]


def pairs_in(edges):
    return {frozenset(pair) for pair in edges.T.tolist()}


TRAINED_ON = pairs_in(EDGES[:, SPLITS["train"]])


def wrapped(links, mirror, undirected=False, **tables):
    dataset = perch.Dataset()
    for type in dict.fromkeys(links[::2]):
        dataset.add_nodes(NODES, type)
    dataset.add_edges(EDGES, links, undirected=undirected)
    if mirror:
        dataset.add_edges(SHUFFLED_REVERSES, (links[2], mirror, links[0]), undirected=undirected)
    for name, ids in SPLITS.items():
        dataset.add_split(name, ids, links[1])
    for name, rows in tables.items():
        dataset.add_table(name, rows, links[1])
    return dataset


def plain():
    return wrapped(("node", "edge", "node"), None)


def sampled(batch):
    if isinstance(batch, Data):
        return pairs_in(batch.n_id[batch.edge_index])
    ends = [
        torch.stack([batch[start].n_id[edges[0]], batch[end].n_id[edges[1]]])
        for (start, _, end), edges in batch.edge_index_dict.items()
    ]
    return pairs_in(torch.cat(ends, 1))


def of_links(data, links, **options):
    index = torch.from_numpy(EDGES)
    (batch,) = LinkNeighborLoader(
        data, [-1], (links, index) if links else index, batch_size=LINKS, **options
    )
    return sampled(batch)


@pytest.mark.parametrize("links, mirror, undirected", REVERSES)
def test_links_are_held_out_under_every_naming_of_their_reverses(
    links, mirror, undirected, tmp_path
):
    dataset = wrapped(links, mirror, undirected)
    owners = {type: np.arange(NODES) % 2 for type in dataset.node_types}
    dataset.write_parts(tmp_path / "parts", 2, owners)
    for data in dataset, tmp_path / "parts":
        assert of_links(data, links) == TRAINED_ON
        assert of_links(data, links, hold_out=[]) == pairs_in(EDGES)
        for hold_out, expected in (None, pairs_in(EDGES)), (["valid", "test"], TRAINED_ON):
            (batch,) = NeighborLoader(data, [-1, -1], links[2], batch_size=NODES, hold_out=hold_out)
            assert sampled(batch) == expected


@pytest.mark.parametrize("links, mirror, undirected", REVERSES)
def test_looking_links_up_in_a_random_graph_scores_a_half(links, mirror, undirected):
    nodes, edges = 500, np.random.default_rng(2).integers(500, size=(2, 2000))
    dataset = perch.Dataset()
    for type in dict.fromkeys(links[::2]):
        dataset.add_nodes(nodes, type)
    dataset.add_edges(edges, links, undirected=undirected)
    if mirror:
        dataset.add_edges(edges[::-1].copy(), (links[2], mirror, links[0]), undirected=undirected)
    dataset.add_split("test", np.arange(1600, 2000), links[1])
    tested = (links, torch.from_numpy(edges[:, 1600:].copy()))
    (batch,) = LinkNeighborLoader(dataset, [-1], tested, neg_sampling="binary", batch_size=400)
    sources, destinations = batch[links].edge_label_index
    pairs = zip(batch[links[0]].n_id[sources].tolist(), batch[links[2]].n_id[destinations].tolist())
    seen = sampled(batch)
    found = np.array([frozenset(pair) in seen for pair in pairs])
    assert 0.5 + (found[:400].mean() - found[400:].mean()) / 2 == pytest.approx(0.5, abs=0.05)


def test_links_of_a_mirror_without_splits_hold_out_those_of_its_original():
    assert of_links(wrapped(RATES, "rated_by"), ("item", "rated_by", "user")) == TRAINED_ON


def test_the_splits_that_an_import_deals_are_held_out(tmp_path):
    np.savetxt(tmp_path / "edges.csv", EDGES.T, "%d", ",", header="src,dst", comments="")
    perch_json("import", tmp_path / "edges.csv", "--undirected", "-o", tmp_path / "graph")
    train = perch.Dataset(tmp_path / "graph").split("edge/train")
    assert len(train) < LINKS and of_links(tmp_path / "graph", None) == pairs_in(EDGES[:, train])


@pytest.mark.parametrize("rule", [None, "until"])
def test_a_timed_link_sees_its_history_but_not_itself(rule):
    dataset, last = wrapped(RATES, "rated_by", time=np.arange(LINKS)), LINKS - 1
    (batch,) = LinkNeighborLoader(
        dataset,
        [-1] * 8,
        (RATES, torch.from_numpy(EDGES[:, last:])),
        edge_label_time=torch.tensor([last]),
        time_attr="time",
        settings={"loader.time_rule": rule} if rule else {},
    )
    assert sampled(batch) == (TRAINED_ON if rule else pairs_in(EDGES[:, :last]))


def test_masks_of_edges_are_held_out_on_request_and_followed():
    data = HeteroData(user={"num_nodes": NODES}, item={"num_nodes": NODES})
    data[RATES].edge_index = torch.from_numpy(EDGES)
    data[RATES].val_mask = torch.arange(LINKS) >= 300
    data["item", "rated_by", "user"].edge_index = torch.from_numpy(SHUFFLED_REVERSES.copy())
    assert of_links(data, RATES) == pairs_in(EDGES)
    assert of_links(data, RATES, hold_out="valid") == TRAINED_ON
    loader = NeighborLoader(data, [-1, -1], "item", batch_size=NODES, hold_out="rates/valid")
    data[RATES].val_mask.numpy()[200:] = True
    assert sampled(next(iter(loader))) == pairs_in(EDGES[:, :200])


@pytest.mark.parametrize("split", ["dev", "valid"])
def test_a_mask_of_edges_may_have_an_alias_of_its_split(split):
    data = HeteroData(user={"num_nodes": NODES}, item={"num_nodes": NODES})
    data[RATES].edge_index = torch.from_numpy(EDGES)
    data[RATES].edge_dev_mask = torch.arange(LINKS) >= 300
    assert of_links(data, RATES, hold_out=split) == TRAINED_ON


def test_samplers_stores_and_whole_graphs_hold_out_on_request():
    dataset, held = plain(), ["valid", "test"]
    n_id, _, (block,) = perch.Sampler(dataset, [-1], hold_out=held).sample(np.arange(NODES))
    assert pairs_in(n_id[block.edge_index]) == TRAINED_ON
    store = GraphStore(dataset, hold_out=held)
    assert pairs_in(torch.stack(store.coo()[:2])) == TRAINED_ON
    (batch,) = NeighborLoader((FeatureStore(dataset), store), [-1], batch_size=NODES)
    assert sampled(batch) == TRAINED_ON
    assert Graph(dataset, hold_out=held).aggregate(torch.ones(NODES, 1)).sum() == 300


def test_a_hold_out_that_is_wrong_is_refused():
    with pytest.raises(perch.InvalidError, match="no split 'tset'"):
        NeighborLoader(plain(), [1], hold_out="tset")
    with pytest.raises(perch.InvalidError, match="both"):
        NeighborLoader(plain(), [1], hold_out="test", settings={"loader": {"hold_out": []}})


def test_loaders_of_other_links_draw_other_negatives():
    def negatives(split, take):
        links = torch.from_numpy(EDGES[:, SPLITS[split][:40]])
        batch = take(LinkNeighborLoader(plain(), [], links, neg_sampling="binary", batch_size=40))
        return pairs_in(batch.n_id[batch.edge_label_index[:, 40:]])

    for take in lambda loader: next(iter(loader)), lambda loader: loader(range(40)):
        assert len(negatives("valid", take) & negatives("test", take)) < 8
