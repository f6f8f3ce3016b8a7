"""Arrays that are edited, shared or resized after perch has been given them."""

import gc
import pickle
import threading
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import perch
from graphs import WRITES, assert_same_batch, plain_graph, typed_graph
from perch.pyg import FeatureStore, NeighborLoader, _changes
from support import perch_json, random_edges, rows_of

pytestmark = pytest.mark.usefixtures("without_pci")

POLICIES = "auto", "file", "host"
LAYOUTS = {
    "rows": lambda x: x,
    "transposed": lambda x: x.T.contiguous().T,
    "gaps": lambda x: x.repeat_interleave(2, 1)[:, ::2],
    "numpy": lambda x: x.numpy(),
    "numpy-backwards": lambda x: x.numpy()[::-1],
}


def unnoticed(value):
    """A view whose edits PyTorch does not count."""
    return value.data if isinstance(value, torch.Tensor) else value


def whole(data, **options):
    return NeighborLoader(data, [-1], batch_size=60, **options)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_edited_rows_are_served_by_a_call_and_by_the_next_epoch(policy, layout):
    data = plain_graph()
    data.x, data.edge_attr = LAYOUTS[layout](data.x), LAYOUTS[layout](data.edge_attr)
    loader = whole(data, policy=policy, persistent_workers=True, num_workers=1)
    list(loader)
    for name, ids in ("x", "n_id"), ("edge_attr", "e_id"):
        unnoticed(data[name])[-1, -1] += 1
        for batch in loader(range(60)), *loader:
            assert np.array_equal(batch[name], data[name][batch[ids].numpy()])


def test_every_kind_of_attribute_of_every_type_is_followed():
    data = typed_graph()
    data["paper"].cube, data["paper"].wide = torch.ones(40, 2, 3), np.ones(40, np.uint32)
    data["paper"].half_x, data["paper"].code = torch.ones(40, 2).bfloat16(), torch.ones(40).byte()
    loader = whole(data, input_nodes="paper", policy="host")
    for store in data.node_stores + [data[WRITES]]:
        for name, value in store.items():
            if name not in ("edge_index", "num_nodes"):
                unnoticed(value)[1:] *= 2
    (expected,) = whole(data, input_nodes="paper", policy="file")
    for batch in loader(range(40)), *loader:
        assert_same_batch(batch, expected)


@pytest.mark.parametrize("policy", ["file", "host"])
@pytest.mark.parametrize(
    "name, options",
    [
        ("edge_index", {}),
        ("edge_index", {"is_sorted": True}),
        ("edge_weight", {"weight_attr": "edge_weight"}),
        ("node_time", {"time_attr": "node_time"}),
        ("edge_time", {"time_attr": "edge_time", "input_time": torch.full((60,), 70)}),
    ],
)
def test_edited_edges_times_and_weights_decide_the_next_epoch(policy, name, options):
    def epoch(loader):
        torch.manual_seed(0)
        return next(iter(loader))

    data = plain_graph()
    loader = NeighborLoader(data, [1], batch_size=60, policy=policy, **options)
    before = epoch(loader)
    values = data[name].numpy()[0] if name == "edge_index" else data[name].numpy()
    values[:] = values[::-1].copy()
    after = epoch(loader)
    assert_same_batch(after, epoch(NeighborLoader(data, [1], batch_size=60, **options)))
    assert not torch.equal(after.edge_index, before.edge_index)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.set_(torch.ones(60, 7)),
        lambda x: setattr(x, "data", torch.ones(60, 60).double()),
        lambda x: setattr(x, "data", x.data.T),
    ],
)
def test_a_tensor_that_is_given_other_memory_or_strides_is_followed(change):
    data = Data(x=torch.randn(60, 60), edge_index=plain_graph().edge_index)
    loader = whole(data)
    change(data.x)
    assert torch.equal(loader(range(60)).x, data.x)


def test_only_an_edit_of_what_was_copied_places_the_data_again():
    for policy, is_placed_again in ("file", False), ("host", True):
        loader = whole(plain_graph(), policy=policy)
        runtime = loader.runtime
        list(loader)
        assert loader.runtime is runtime
        loader.data.x += 1
        list(loader)
        assert (loader.runtime is not runtime) == is_placed_again


@pytest.mark.parametrize("layout", LAYOUTS)
def test_checksums_in_pieces_miss_no_element(layout, monkeypatch):
    monkeypatch.setattr(_changes, "_CHUNK_BYTES", 12)
    x, seen = LAYOUTS[layout](torch.zeros(3, 5)), set()
    for index in np.ndindex(3, 5):
        unnoticed(x)[index] = 1
        seen.add(tuple(_changes.checksums_of([x], 2)))
    assert len(seen) == 15


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_datasets_and_features_keep_the_values_that_they_were_given(policy, layout):
    x = LAYOUTS[layout](torch.randn(20, 4))
    given, ids = np.array(x.tolist(), np.float32), np.arange(20)
    dataset = perch.Dataset.from_edges(random_edges(20, 50), x=x)
    feature, store = perch.Feature(x, policy), FeatureStore(dataset, policy)
    runtime = perch.Runtime(dataset, policy=policy, loader={"fanout": [], "shuffle": False})
    unnoticed(x)[:] = 0
    for rows in feature[ids], store[None, "x", None], next(runtime.loader()).numpy()["x"]:
        assert np.array_equal(rows, given)


def test_sorted_lists_and_splits_are_kept_too():
    offsets, sources, train = np.array([0, 1, 2]), np.array([1, 0]), np.array([0])
    dataset = perch.Dataset()
    dataset.add_nodes(2)
    dataset.add_csc(offsets, sources)
    dataset.add_split("train", train)
    sampler = perch.Sampler(dataset, [-1], policy="file")
    offsets[1], sources[0], train[0] = 0, 0, 1
    assert sampler.sample([0]).n_id.tolist() == [0, 1] and dataset.split("train").tolist() == [0]


def test_nothing_is_copied_that_is_lent_or_cannot_change(tmp_path):
    def is_read_in_place(x, **options):
        (view,) = perch.Feature(x, **options).runtime.dataset._borrowed._views
        return view.address == np.asarray(x).ctypes.data

    np.save(tmp_path / "x.npy", rows_of(10, 2))
    assert is_read_in_place(np.load(tmp_path / "x.npy", mmap_mode="r"))
    assert is_read_in_place(torch.ones(10, 2), borrow=True)
    for writable in rows_of(10, 2), torch.ones(10, 2).numpy():
        view = writable[:]
        view.flags.writeable = False
        assert not is_read_in_place(view)


def test_a_copy_that_would_not_fit_is_refused_with_the_way_to_do_without():
    rows = np.broadcast_to(np.zeros(1, np.uint8), (2**25, 2**25))
    with pytest.raises(perch.OutOfMemoryError, match=r"1048576\.0 GiB.*borrow=True"):
        perch.Feature(rows)


def large_rows():
    return torch.from_numpy(rows_of(2000, 5000))  # unmapped when it is freed


def test_sharing_stops_the_threads_that_read_a_borrowed_tensor():
    x = large_rows()
    dataset = perch.Dataset.from_edges(random_edges(2000, 10), x=x, borrow=True)
    runtime = perch.Runtime(dataset, loader={"fanout": [], "batch_size": 2000})
    errors, has_read = [], threading.Event()

    def read():
        with pytest.raises(perch.InvalidError, match="'x' has moved") as caught:
            while True:
                assert runtime.gather("x", np.arange(2000))[-1, -1] == 9_999_999
                has_read.set()
        errors.append(caught)

    reader = threading.Thread(target=read)
    reader.start()
    assert has_read.wait(60)
    loader = runtime.loader(epochs=None)
    x[:5].share_memory_()
    assert loader._open_handle is None
    reader.join()
    assert errors and x.is_shared()


@pytest.mark.parametrize("share", [torch.Tensor.share_memory_, ForkingPickler.dumps])
def test_an_epoch_goes_on_unharmed_when_its_tensor_is_shared(share):
    def epoch(at_first_batch):
        data = Data(x=large_rows(), edge_index=torch.from_numpy(random_edges(2000, 9000)))
        torch.manual_seed(0)
        ids = []
        for batch in NeighborLoader(data, [2], batch_size=250, shuffle=True):
            if not ids:
                at_first_batch(data.x)
            assert torch.equal(batch.x[:, -1], data.x[batch.n_id, -1])
            ids.append(batch.n_id.tolist())
        return ids

    assert epoch(share) == epoch(len)


def test_a_borrowed_tensor_cannot_be_resized_and_is_otherwise_left_as_it_was():
    x = torch.ones(60, 2)
    loader = whole(Data(x=x, edge_index=plain_graph().edge_index))
    with pytest.raises(RuntimeError, match="not resizable"):
        x.untyped_storage().resize_(0)
    assert torch.equal(pickle.loads(pickle.dumps(x)), x)
    del loader
    gc.collect()
    assert vars(x.untyped_storage()) == {}


def test_a_truncated_file_is_an_error_and_not_a_signal(tmp_path):
    perch_json("generate", "--nodes", 3000, "-o", tmp_path / "graph")
    with perch.Runtime(tmp_path / "graph", policy="file") as runtime:
        runtime.sample([2999])
        (tmp_path / "graph/node/tables/x.npy").write_bytes(b"")
        with pytest.raises(perch.FormatError, match="truncated"):
            runtime.sample([2999])
