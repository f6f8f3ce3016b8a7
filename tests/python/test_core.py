"""Datasets, runtimes, loaders and batches."""

import gc
import logging
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import perch
from support import ROOT, perch_json, python, random_edges, rows_of, table_in

SMALL = {"fanout": [3, 2], "batch_size": 100}


def wrapped(**tables):
    return perch.Dataset.from_edges(random_edges(100, 900), 100, **tables)


def test_a_loader_gives_the_commands_batches_under_any_policy(folder):
    flags = "--set=loader.fanout=[3, 2]", "--set=loader.batch_size=100", "--set=seed=7"
    expected = perch_json("sample", folder, "--batches", 5, *flags)["digests"]
    for policy in "host", "file":
        with perch.Runtime(
            folder, policy=policy, seed=7, loader=SMALL | {"edge_ids": True}
        ) as runtime:
            batches = list(runtime.loader(batches=5))
            assert [f"{batch.digest():016x}" for batch in batches] == expected
            resumed = next(runtime.loader(start=batches[3].key[1:]))
            assert resumed.digest() == batches[3].digest()


def test_a_count_of_batches_runs_on_into_later_epochs_unless_they_are_limited():
    runtime = perch.Runtime(wrapped(), loader={"roots": "all", "batch_size": 50})

    def epochs_of(**limits):
        return [batch.key.epoch for batch in runtime.loader(**limits)]

    assert epochs_of() == [0, 0]
    assert epochs_of(batches=5) == [0, 0, 1, 1, 2]
    assert epochs_of(batches=5, epochs=1) == [0, 0]
    assert epochs_of(batches=3, epochs=9) == [0, 0, 1]


def test_resuming_from_each_batch_in_turn_passes_through_every_epoch():
    runtime = perch.Runtime(wrapped(), loader={"roots": "all", "batch_size": 50})
    keys = [(0, -1)]
    for _ in range(5):
        keys.append(next(runtime.loader(start=(keys[-1][0], keys[-1][1] + 1))).key[1:])
    assert keys[1:] == [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0)]


def test_ranks_take_turns_and_a_split_can_be_asked_for(folder):
    runtime = perch.Runtime(folder, loader=SMALL | {"roots": "all"})
    loader = runtime.loader(rank=(1, 8))
    assert loader.batches_per_epoch == 20
    assert [batch.key.batch for batch in loader] == [1, 9, 17]
    assert loader.report()["batches"] == 3
    batch = runtime.sample(split="valid", key=(0, 0, 0)).numpy()
    roots = batch["n_id"][: batch["num_sampled_nodes"][0]]
    assert len(roots) and np.isin(roots, runtime.dataset.split("valid")).all()


def test_a_loader_on_request_gives_what_sample_does(folder):
    runtime = perch.Runtime(folder, loader=SMALL)
    loader = runtime.on_request()
    requests = [([i, 5, i], {"key": (1, 0, i), "fanout": [i, -1]}) for i in range(9)]
    for roots, options in requests:
        loader.submit(roots, **options)
    expected = [runtime.sample(roots, **options).digest() for roots, options in requests]
    assert [batch.digest() for batch in loader] == expected


def test_a_job_file_is_read_and_settings_override_it(folder, tmp_path):
    job = tmp_path / "job é.yaml"
    job.write_text(f"dataset: {folder}\nloader: {{fanout: [2], batch_size: 9}}")
    runtime = perch.Runtime(job, loader={"batch_size": np.int64(4)})
    assert next(runtime.loader()).torch()["num_sampled_nodes"][0] == 4
    assert runtime.settings["loader.fanout"] == [2]


def test_sampled_edges_are_real_and_calls_without_a_key_differ():
    edges, x = random_edges(100, 900), rows_of(100, 3)
    dataset = perch.Dataset.from_edges(edges, x=x)
    runtime = perch.Runtime(dataset, loader={"fanout": [2, 2], "edge_ids": True})
    batch = runtime.sample([3, 3, 1]).numpy()
    assert list(batch["n_id"][:3]) == [3, 3, 1]
    assert (batch["n_id"][batch["edge_index"]] == edges[:, batch["e_id"]]).all()
    assert (batch["x"] == x[batch["n_id"]]).all()
    assert len({runtime.sample([3]).digest() for _ in range(5)}) > 1
    assert len({runtime.sample([3], key=(1, 2, 3)).digest() for _ in range(5)}) == 1


def test_types_times_and_links():
    dataset = perch.Dataset()
    dataset.add_nodes(3, "user")
    dataset.add_nodes(2, "item")
    dataset.add_edges([[0, 1, 2], [1, 1, 1]], ("user", "buys", "item"), undirected=True)
    dataset.add_table("time", [10, 20, 30], "buys")
    links = {"links": "buys/all", "time": "time", "exclude_links": False}
    runtime = perch.Runtime(dataset, loader=links)
    fanout = {"buys": [-1], "default": [0]}
    batch = runtime.sample([2], destinations=[1], times=[25], fanout=fanout).numpy()
    assert sorted(batch["user/n_id"][batch["buys/edge_index"][0]]) == [0, 1]
    assert batch["rev_buys/edge_index"].shape == (2, 0)
    with pytest.raises(perch.InvalidError, match="names 'sells'"):
        runtime.sample([2], fanout={"sells": [1]})
    with pytest.raises(perch.InvalidError, match="1 roots, but 2 destinations"):
        runtime.sample([2], destinations=[0, 1])


def test_original_ids_map_both_ways(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nzoë,ann\nann,bob\n")
    perch_json("import", "--edges", tmp_path / "edges.csv", "-o", tmp_path / "people")
    dataset = perch.Dataset(tmp_path / "people")
    assert [dataset.original_id(node) for node in range(3)] == ["ann", "bob", "zoë"]
    assert dataset.find_node("zoë") == 2


def test_numpy_and_torch_share_the_batchs_memory():
    batch = perch.Runtime(wrapped(x=rows_of(100, 3))).sample([1, 2])
    addresses = {
        np.asarray(batch["x"]).ctypes.data,
        np.from_dlpack(batch["x"]).ctypes.data,
        batch.numpy()["x"].ctypes.data,
        torch.from_dlpack(batch["x"]).data_ptr(),
        batch.torch()["x"].data_ptr(),
    }
    assert len(addresses) == 1
    assert np.array(batch["x"]).ctypes.data not in addresses


@pytest.mark.parametrize(
    "take",
    [
        lambda batch: batch.numpy()["x"][:2],
        lambda batch: batch.torch()["x"][:2],
        lambda batch: np.from_dlpack(batch["x"])[:2],
    ],
)
def test_a_view_outlives_its_batch_and_everything_else(take):
    runtime = perch.Runtime(wrapped(x=rows_of(100, 3)), loader=SMALL | {"batch_size": 10})
    loader = runtime.loader(epochs=5)
    held = take(next(loader))
    expected = held.tolist()
    assert sum(1 for _ in loader) == 49
    del runtime, loader
    gc.collect()
    assert held.tolist() == expected


def test_a_runtime_keeps_the_arrays_that_it_borrows():
    x = rows_of(100, 100_000)  # large enough to be unmapped when it is freed
    runtime = perch.Runtime(wrapped(x=x, borrow=True), policy="file")
    loader, last = runtime.on_request(), x[99, -1]
    del x
    runtime.close()
    loader.submit([99], fanout=[])
    assert next(loader).numpy()["x"][0, -1] == last


def test_a_borrowed_tensor_that_has_moved_is_refused_and_not_read():
    x = torch.from_numpy(rows_of(100, 100_000))  # large enough to be unmapped when it is freed
    runtime = perch.Runtime(wrapped(x=x, borrow=True), loader={"fanout": []})
    loader = runtime.on_request()
    x.share_memory_()
    for use in (
        lambda: runtime.gather("x", [99]),
        lambda: runtime.sample([99]),
        lambda: loader.submit([99]),
        lambda: perch.Runtime(runtime.dataset, policy="host"),
    ):
        with pytest.raises(perch.InvalidError, match="'x' has moved"):
            use()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.int8, torch.bool])
def test_dtypes_are_kept(dtype):
    x = (torch.arange(300).view(100, 3) % 7).to(dtype)
    batch = perch.Runtime(wrapped(x=x)).sample([4]).torch()
    assert batch["x"].dtype == dtype and torch.equal(batch["x"], x[batch["n_id"]])


def test_sixteen_threads_share_a_runtime_beside_another(folder):
    runtimes = [perch.Runtime(folder, policy=policy, loader=SMALL) for policy in ("host", "file")]

    def serve(root):
        return runtimes[root % 2].sample([root], key=(0, 0, root)).digest()

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(serve, range(2000))) == list(map(serve, range(2000)))


def test_each_failure_is_an_exception_with_the_librarys_message(folder, tmp_path):
    (tmp_path / "bad.lua").write_text("return function() error('no room at the inn') end")
    (tmp_path / "perch.yaml").write_text("format: something-else")
    runtime = perch.Runtime(folder)
    cases = [
        (lambda: runtime.sample([1, -7]), perch.RangeError, IndexError, "root 1 .* is -7"),
        (lambda: perch.Runtime(folder, polcy="host"), perch.InvalidError, ValueError, "'policy'"),
        (lambda: perch.Dataset(tmp_path), perch.FormatError, ValueError, "perch.yaml"),
        (lambda: perch.Runtime(tmp_path / "none.yaml"), perch.StorageError, OSError, "none.yaml"),
        (
            lambda: perch.Runtime(folder, policy=tmp_path / "bad.lua"),
            *(perch.PolicyError, RuntimeError, r"bad.lua:1: no room at the inn"),
        ),
        (
            lambda: perch.Runtime(folder, policy="host", budget={"host": "10kB"}),
            *(perch.BudgetError, MemoryError, "budget"),
        ),
        (
            lambda: perch.Dataset.from_edges(np.array([[0], [5]]), 5),
            *(perch.RangeError, IndexError, "5"),
        ),
    ]
    for call, ours, usual, message in cases:
        with pytest.raises(ours, match=message) as caught:
            call()
        assert isinstance(caught.value, usual)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_every_status_of_the_header_has_an_exception():
    header = (ROOT / "include" / "perch" / "status.h").read_text()
    statuses = {int(number) for number in re.findall(r"PERCH_E\w+ = (\d+)", header)}
    assert statuses == {kind.status for kind in perch.Error.__subclasses__()}


PATH = np.array([[0, 1, 2], [1, 2, 3]])
MASK = np.array([True, False, True, False, True])


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy, np.ndarray.tolist])
def test_a_boolean_mask_is_a_split_of_nodes_or_edges(convert):
    dataset = perch.Dataset.from_edges(PATH, 5, undirected=True)
    dataset.add_split("train", convert(MASK))
    dataset.add_split("links", convert(MASK[:3]), "edge")
    assert dataset.split(name="train").tolist() == [0, 2, 4]
    assert dataset.split(name="edge/links").tolist() == [0, 2]


def test_keywords_name_splits_and_edge_tables_as_files_do_for_the_command(tmp_path):
    arrays = {
        "test_idx": np.array([1, 0]),
        "edge_weight": np.ones(3, np.float32),
        "train_mask": MASK.astype(np.uint8),
        "val_mask": ~MASK,
        "x": np.ones((5, 2), np.float32),
    }
    np.savez(tmp_path / "graph.npz", edge_index=PATH, **arrays)
    perch_json("import", tmp_path / "graph.npz", "-o", tmp_path / "graph")
    ours, imported = perch.Dataset.from_edges(PATH, **arrays), perch.Dataset(tmp_path / "graph")
    for key in "nodes", "tables", "splits":
        assert ours.info()[key] == imported.info()[key]
    for name in "train", "valid", "test":
        assert ours.split(name).tolist() == imported.split(name).tolist()


@pytest.mark.parametrize(
    "keyword, split",
    [
        ("training_mask", "train"),
        ("Validation_Mask", "valid"),
        ("mask_val", "valid"),
        ("dev_masks", "valid"),
        ("idx_valid", "valid"),
        ("Test_Indices", "test"),
        ("testing_ids", "test"),
        ("test_index", "test"),
        ("train", "train"),
    ],
)
def test_every_name_that_import_has_for_a_split_is_one_here(tmp_path, keyword, split):
    members = MASK.astype(np.uint8) if "mask" in keyword.lower() else np.flatnonzero(MASK)
    arrays = {keyword: members, "x": np.ones((5, 2), np.float32)}
    np.savez(tmp_path / "graph.npz", edge_index=PATH, **arrays)
    perch_json("import", tmp_path / "graph.npz", "-o", tmp_path / "graph")
    for dataset in perch.Dataset(tmp_path / "graph"), perch.Dataset.from_edges(PATH, **arrays):
        assert dataset.info()["nodes"] == 5
        assert dataset.split(split).tolist() == [0, 2, 4]


def test_an_alias_of_a_split_keeps_its_own_name_too():
    def splits_of(**arrays):
        dataset = perch.Dataset.from_edges(PATH, 5, **arrays)
        return {name: dataset.split(name).tolist() for name in dataset.info()["splits"]}

    assert splits_of(val_idx=[1]) == {"valid": [1]}
    assert splits_of(dev_idx=[1], other_idx=[2]) == {"dev": [1], "valid": [1], "other": [2]}
    assert splits_of(dev_idx=[1], val_idx=[2]) == {"dev": [1], "valid": [2]}
    assert splits_of(dev_idx=[1], validation_idx=[2]) == {"dev": [1], "validation": [2]}
    with pytest.raises(perch.InvalidError, match="valid"):
        splits_of(idx_val=[1], valid_idx=[2])


def test_a_row_for_each_node_is_a_table_even_under_the_name_of_a_split():
    rows = {"test": np.arange(5), "train_masks": np.c_[MASK, MASK], "mask_val": MASK}
    info = perch.Dataset.from_edges(PATH, **rows).info()
    assert set(info["tables"]) == set(rows)
    assert info["splits"] == {"valid": 3}


def test_a_split_that_could_be_misread_is_refused():
    dataset = perch.Dataset.from_edges(PATH, 5)
    for split, message in [
        (MASK.astype(np.uint8), "looks like a mask, but is of uint8"),
        (torch.from_numpy(MASK[:4]).byte(), "looks like a mask, but is of uint8"),
        (MASK.astype(np.int64), "looks like a mask, but is of int64"),
        (MASK[:4], r"shape \(4,\), not \(5,\)"),
        (np.c_[MASK, MASK], r"shape \(5, 2\)"),
    ]:
        with pytest.raises(perch.InvalidError, match=message):
            dataset.add_split("train", split)
    with pytest.raises(perch.InvalidError, match="not 'user'"):
        dataset.add_split("train", MASK, "user")
    with pytest.raises(perch.InvalidError, match="train_mask .* more than 0 and 1"):
        perch.Dataset.from_edges(PATH, train_mask=np.arange(5))
    dataset.add_split("small", np.array([4, 1], np.uint8))
    assert dataset.split("small").tolist() == [4, 1]


def test_bad_arguments_are_refused(folder):
    runtime = perch.Runtime(folder)
    for call, message in [
        (lambda: runtime.sample([1.5]), "integers"),
        (lambda: runtime.sample([True]), "integers"),
        (lambda: runtime.sample([[1]]), "one dimension"),
        (lambda: runtime.sample(), "needs roots"),
        (lambda: runtime.sample([1], device="tpu"), "not 'tpu'"),
        (lambda: runtime.sample([1], device="cuda:3"), "no batches to cuda:3"),
        (lambda: runtime.gather("z", [1]), "'z'"),
        (lambda: runtime.loader(epochs=0), "positive"),
        (lambda: runtime.loader().submit([1]), "on_request"),
        (lambda: wrapped(x=np.zeros(100, complex)), "complex128"),
        (lambda: wrapped(x=np.zeros(100, ">f4")), "cannot hold"),
        (lambda: wrapped(x=np.zeros(99)), "99 rows"),
        (lambda: pickle.dumps(runtime), "another process"),
    ]:
        with pytest.raises(perch.Error, match=message):
            call()
    assert (runtime.gather("x", [7, 1]) == table_in(folder, "x")[[7, 1]]).all()
    runtime.close()
    with pytest.raises(perch.InvalidError, match="closed"):
        runtime.sample([1])


def test_the_library_speaks_through_logging(caplog):
    with caplog.at_level(logging.INFO, "perch"):
        perch.Runtime(wrapped())
    assert "every node is a root" in caplog.text


def test_the_core_needs_no_pytorch_and_exits_cleanly_with_everything_open(folder):
    script = """if True:
        import sys
        sys.modules["torch"] = None
        import perch
        loader = perch.Runtime(sys.argv[1]).loader(epochs=None)
        held = next(loader).numpy()
        rows = perch.Feature(sys.argv[1])[perch.Sampler(sys.argv[1], [2]).sample([1]).n_id]
        print(rows.shape[1])
    """
    done = python("-c", script, folder)
    assert (done.stdout, done.stderr) == ("16\n", "")


def test_the_command_passes_on_its_exit_status():
    assert python("-m", "perch", "no-such-command", check=False).returncode == 2
    assert perch.__version__ in python("-m", "perch", "--version").stdout
