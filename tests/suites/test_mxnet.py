"""A slice of the MXNet suite across real releases, against a script that knows no crossload."""

import json
import subprocess

import pytest

from support import python_of

OLDEST, OLD, NEW = "mxnet-1.5.1", "mxnet-1.9.1", "mxnet-2.0.0b1"
SLICE = ["BatchNorm", "Conv1DLSTMCell", "Conv2D-groups-2", "GRUCell", "LSTM", "Sequential"]
# The first run saves. The second says what became of each file.
PLAIN = """
import inspect, json, os
import mxnet as mx
import numpy as np
from mxnet.gluon import Block, SymbolBlock, nn, rnn

array = mx.nd.array if mx.__version__.startswith("1") else mx.np.array

def stack(layer):
    net = nn.HybridSequential()
    net.add(layer(), nn.Dense(2, flatten=False))
    net.hybridize()
    return net

def restore(name, layer):
    net = stack(layer)
    net.load_parameters(name + ".params")
    return net

def imports(name, layer):
    return SymbolBlock.imports(name + "-symbol.json", ["data"], name + "-0000.params")

verdicts = {}
for name, layer, shape in [
    ("BatchNorm", nn.BatchNorm, (2, 4, 5, 5)),
    ("Conv2D-groups-2", lambda: nn.Conv2D(4, 3, groups=2, in_channels=4), (2, 4, 5, 5)),
    ("LSTM", lambda: rnn.LSTM(4), (2, 3, 5)),
]:
    x = array(np.random.RandomState(0).normal(size=shape).astype("float32"))
    if not os.path.exists(name + ".npy"):
        net = stack(layer)
        net.initialize(mx.init.Uniform(0.5))
        np.save(name, net(x).asnumpy())
        net.save_parameters(name + ".params")
        net.export(name)
    for kind, load in [("gluon-parameters", restore), ("gluon-export", imports)]:
        verdict = "load-error"
        try:
            net = load(name, layer)
            verdict = "infer-error"
            is_close = np.allclose(net(x).asnumpy(), np.load(name + ".npy"), 1e-5, 1e-5)
            verdict = "match" if is_close else "mismatch"
        except Exception:
            pass
        verdicts["all-" + name + "/" + kind] = verdict

found = [pair for module in (nn, rnn) for pair in inspect.getmembers(module, inspect.isclass)]
layers = [name for name, cls in found if issubclass(cls, Block)]
print(json.dumps({"verdicts": verdicts, "layers": layers}))
"""


def write_matrix(project, **case):
    environments = {"mxnet": {"versions": [n.removeprefix("mxnet-") for n in (OLDEST, OLD, NEW)]}}
    cases = {"all": {"suite": "mxnet", **case}}
    project.write("matrix.yaml", json.dumps({"environments": environments, "cases": cases}))


@pytest.fixture(scope="module")
def project(large_project):
    return large_project()


@pytest.fixture(scope="module")
def run(project):
    write_matrix(project, writers=[OLDEST, OLD], readers=[OLD, NEW], include=SLICE)
    return project("run")


@pytest.fixture(scope="module")
def plain(project, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "plain.py").write_text(PLAIN)
    return {
        name: json.loads(
            subprocess.check_output([python_of(project, name), "plain.py"], cwd=folder)
        )
        for name in (OLD, NEW)
    }


def test_each_member_matches_throughout_version_1(run):
    verdicts = [cell["verdict"] for cell in run.cells.values() if cell["reader"] != NEW]
    # Sequential cannot be exported.
    assert verdicts == ["match"] * 3 * (2 * len(SLICE) - 1)


def test_the_verdicts_are_those_of_a_plain_script(run, plain):
    truth = plain[NEW]["verdicts"]
    assert {name: run.verdicts[f"{name}/{OLD}/{NEW}"] for name in truth} == truth
    # 2.0 keeps a recurrent layer's weights in one parameter.
    assert truth["all-LSTM/gluon-parameters"] == "load-error"
    assert truth["all-BatchNorm/gluon-parameters"] == "match"


@pytest.mark.parametrize("writer", [OLD, NEW])
def test_it_lists_every_public_layer_and_leaves_out_under_a_tenth(project, plain, writer):
    write_matrix(project, writers=writer, readers=writer)
    members = [cell["member"] for cell in json.loads(project("plan", "--json").stdout)["cells"]]
    listed = {member["subject"] for member in members}
    built = {member["subject"] for member in members if not member["left_out"]}
    assert listed >= set(plain[writer]["layers"])
    assert len(built) >= 0.9 * len(listed)
