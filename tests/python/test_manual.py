"""Every block of code in the manual runs, as it is written, and every link leads somewhere."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import torch

import perch
from manual import blocks, furnish, pages
from real_graphs import GRAPHS
from support import ROOT, perch_json, run, torchrun

BUILD = Path(perch.__file__).parents[2]
pytestmark = pytest.mark.skipif(not (BUILD / "bin").is_dir(), reason="perch is not in its build")

# These build or install. tests/install and slow/test_install.py do what they say.
INSTALLING = re.compile(r"\./dev |sudo |python3 -m venv |pip install|cmake |\(cd build|cc ")

# The ranks stay on this host, whichever the manual names.
SHELL_PRELUDE = """
mpirun() {
    UCX_TLS=tcp UCX_NET_DEVICES=lo command mpirun --allow-run-as-root --oversubscribe \\
        --mca pml ob1 --mca mpi_yield_when_idle 1 \\
        --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo "$@"
}
"""
ENVIRONMENT = {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}


def each(*languages):
    return pytest.mark.parametrize("block", blocks(*languages), ids=str)


@pytest.fixture(scope="module")
def furniture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    furnish(folder)
    return folder


@pytest.fixture
def room(furniture, tmp_path, monkeypatch):
    shutil.copytree(furniture, tmp_path, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def shell(script):
    on_this_host = re.sub(r"-H \S+", "-n 2", script)
    return run("bash", "-euc", SHELL_PRELUDE + on_this_host, env=ENVIRONMENT).stdout


def test_no_block_is_in_a_language_that_nothing_here_runs():
    run_here = {"sh", "console", "yaml", "lua", "c", "cpp", "python"}
    run_by_the_install_test, not_code = {"cmake"}, {"text", "diff"}
    assert {block.language for block in blocks()} == run_here | run_by_the_install_test | not_code


@each("sh")
def test_commands(block, room):
    for command in re.findall(r"^\./dev ([a-z-]+)", block.text, re.MULTILINE):
        assert f"\n  {command} " in run(ROOT / "dev", "help").stdout
    lines = [line for line in block.text.splitlines() if not INSTALLING.match(line)]
    assert shell("\n".join([*lines, "echo ended"])).endswith("ended\n")


@each("console")
def test_transcripts(block, tmp_path, monkeypatch):
    if not GRAPHS.is_dir():
        pytest.skip("../shared/data is absent")
    monkeypatch.chdir(tmp_path)
    perch_json("import", GRAPHS / "cora", "--undirected", "-o", "cora")
    command, shown = block.text.removeprefix("$ ").split("\n", 1)
    assert shell(command) == shown


def keys_in(text):
    return set(re.findall(r'(\w+)"?:', re.sub("#.*", "", text)))


@each("yaml")
def test_yaml(block, room):
    Path("block.yaml").write_text(block.text)
    if block.page == "datasets":
        manifests = (ROOT / "tests" / "released").glob("*/*/perch.yaml")
        assert keys_in(block.text) <= keys_in("".join(path.read_text() for path in manifests))
    elif block.page == "machines":
        assert perch_json("topo", "--machine", "block.yaml")["gpus"]
    elif block.page == "importing":
        assert perch_json("import", "block.yaml", "-o", "typed")["edges"] > 0
    elif block.page == "sampling":
        perch_json("import", "shop.yaml", "--undirected", "-o", "typed")
        perch_json("import", "ratings.csv.gz", "--time=4", "-o", "timed")
        for job in block.text.splitlines():
            dataset = "timed" if "time:" in job else "typed"
            Path("block.yaml").write_text(f"dataset: {dataset}\n{job}\n")
            assert perch_json("sample", "block.yaml")["digests"]
    else:
        assert perch_json("plan", "block.yaml")["memories"]


@each("lua")
def test_policies(block, room):
    Path("block.lua").write_text(block.text)
    machine = "--machine=configs/machines/dgx1-v100.yaml"
    assert perch_json("plan", "products", machine, "--set=policy=block.lua")["rules"]


# Programs that declare what the blocks take for granted, and have a block in place of BLOCK.
PROGRAMS = {
    "c": """
#include <perch/mpi.h>
#include <perch/perch.h>
#include <stdio.h>
static void launch_my_model(const void *x, void *stream) {}
int main(void)
{
    static float values[120], out[120], of_out[120], of_rows[120];
    const perch_array rows = {values, PERCH_F32, 2, {120, 1}};
    perch_error err = {0};
    perch_job *job;
    perch_runtime *runtime;
    perch_loader *loader;
    perch_batch *batch;
    void *stream = NULL;
    int i = 0, n = 1;
    MPI_Init(NULL, NULL);
    perch_job_create(&job, &err);
    perch_job_read(job, "products", &err);
    perch_open(job, NULL, NULL, &runtime, &err);
    BLOCK
    puts(err.status ? err.message : "ended");
    return MPI_Finalize();
}
""",
    "cpp": """
#include <cstdio>
#include <perch/perch.hpp>
template <class X, class Edges> void step(X, Edges) { throw "ended"; }
int main()
try {
    BLOCK
} catch (const char *words) {
    std::puts(words);
}
""",
}


@each("c", "cpp")
def test_c_and_cpp(block, room):
    Path("my-graph").symlink_to("products")
    source = Path(f"block.{block.language}")
    source.write_text(PROGRAMS[block.language].replace("BLOCK", f"\n{block.text}"))
    compiler = {"c": "mpicc", "cpp": "c++"}[block.language]
    libraries = f"-L{BUILD}/lib -Wl,-rpath,{BUILD}/lib -lperch_mpi -lperch"
    shell(f"{compiler} -Werror -I{ROOT}/include {source} {libraries} -o block")
    assert shell("mpirun -n 1 ./block") == "ended\n"


PYTHON_PRELUDE = """
import numpy, perch.autograd, torch
from perch.pyg import NeighborLoader
from torch_geometric.data import Data
from torch_geometric.nn import SAGEConv

x = my_rows = torch.rand(50, 4)
edge_index = torch.randint(50, (2, 400))
degrees = edge_index[1].bincount(minlength=50)
roots = my_roots = any_ids = torch.arange(9)
data = Data(x=x, edge_index=edge_index, train_mask=degrees > 5)
layers, linear, group = [SAGEConv(4, 4)] * 3, torch.nn.Linear(4, 4), None
for name in "train", "valid", "test":
    torch.save({"edge": edge_index.T.numpy()}, f"{name}.pt")
"""


@each("python")
def test_python(block, room):
    on_the_cpu = block.text.replace('"cuda"', '"cpu"').replace("device_replicate", "auto")
    if "init_process_group" not in block.text:
        with torch.random.fork_rng():
            exec(PYTHON_PRELUDE + on_the_cpu, {})
        return
    Path("block.py").write_text(PYTHON_PRELUDE + on_the_cpu + "print('ended')")
    assert torchrun("block.py").stdout.count("ended") == 2


PYTHON_PAGE = (ROOT / "docs" / "python.md").read_text()


@pytest.fixture(scope="module")
def public_names():
    lister = ROOT / "tests" / "released" / "python_names.py"
    return run(sys.executable, lister, ROOT / "python").stdout.replace(".__init__", "")


def parameters_by_callable(public_names, name):
    found = {}
    for owner, parameter in re.findall(rf"(\S+\.{name})\((.*)\)", public_names):
        found.setdefault(owner, set()).update((parameter, parameter.rpartition(":")[2]))
    return found


def parameters_written(arguments):
    for place, argument in enumerate(arguments.split(", ")):
        if argument.startswith("**"):
            yield "**"
        else:
            yield argument.partition("=")[0] if "=" in argument else f"{place}:{argument}"


def test_the_python_pages_tables_give_the_real_parameters(public_names):
    rows = "\n".join(line for line in PYTHON_PAGE.splitlines() if line.startswith("|"))
    calls = re.findall(r"`[\w.]*?(\w+)\(([^)`]+)\)`", rows)
    assert calls
    for name, arguments in calls:
        written = set(parameters_written(arguments))
        candidates = parameters_by_callable(public_names, name).values()
        assert any(written <= real for real in candidates), f"{name}({arguments})"


def test_the_python_page_has_every_public_name(public_names):
    # The members of perch.pyg's classes are PyG's.
    names = re.findall(r"^python perch\.(?!pyg\.\w+\.)(?:\w+\.)*([^\W_]\w*)$", public_names, re.M)
    written = re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", PYTHON_PAGE)))
    assert names and not set(names) - set(written)


def anchors_in(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*pages(), ROOT / "CONTRIBUTING.md"], ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), f"{path}#{anchor}"
