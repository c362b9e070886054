"""What `crossload tf2onnx` makes of a list, before anything is built."""

import json

import numpy as np
import pytest
import yaml
from packaging.version import Version
from PIL import Image

from crossload.cli import main
from crossload.util.errors import UnreadableError
from crossload.util.yaml_nodes import parse
from crossload_plugins.tensorflow.tf2onnx.entries import Entry, Setup
from crossload_plugins.tensorflow.tf2onnx.expressions import parse_array
from support import SHARED


@pytest.mark.parametrize(
    ("text", "values", "dtype"),
    [
        ("np.array([[1, -2]], dtype=np.int32)", [[1, -2]], "int32"),
        ("np.array(False)", False, "bool"),
        ("np.array(['a', 'bc'], dtype=object)", ["a", "bc"], "<U2"),
        ("np.ones((1, 2), dtype='float32') * 0.5", [[0.5, 0.5]], "float32"),
        ("np.zeros([2]).astype(np.uint8)", [0, 0], "uint8"),
        ("np.full(2, 7)", [7, 7], "int64"),
        ("np.arange(1, 5).reshape(2, -1)", [[1, 2], [3, 4]], "int64"),
        ("np.linspace(0, 1, 3)", [0, 0.5, 1], "float64"),
        ("np.random.randint(3, 4, size=(2,))", [3, 3], "int64"),
        ("np.load('f.npy')", [[1.5]], "float64"),
    ],
)
def test_expressions(tmp_path, text, values, dtype):
    np.save(tmp_path / "f.npy", [[1.5]])
    found = parse_array(text, tmp_path)
    assert (found.tolist(), found.dtype) == (values, dtype)


@pytest.mark.parametrize(
    "text",
    [
        "open('made', 'w')",
        "np.save('made', 1)",
        "np.ones(1).tofile('made')",
        "np.load('objects.npy', allow_pickle=True)",
        "np.load('objects.npy')",
        "np.ones(1).__class__",
        "np.array([x for x in 'ab'])",
        "np.ones((100000, 100000))",
        "np.ones((8000, 1)) * np.ones((1, 80000))",
        "np.arange(0, 1, 1e-12)",
        "np.array([0] * 99999999999)",
        "np.array('a' * 99999999999)",
        "np.array(9 ** 9 ** 9)",
        "np.ones(9, dtype='U999999999')",
        "np.array(" + "[" * 500 + "]" * 500 + ")",
        "np.ones(",
    ],
    ids=lambda text: text[:40],
)
def test_what_is_not_on_the_allow_list(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    np.save("objects.npy", np.array([{}], object))
    with pytest.raises(UnreadableError):
        parse_array(text, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["objects.npy"]


@pytest.fixture
def entry(project):
    def entry(text):
        ((key, node),) = parse(project.write("list.yaml", f"a: {{{text}}}")).pairs()
        return Entry(key.text(), node)

    return entry


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("disabled: false, tf_min_version: 2.10, opset_constraints: {onnx: {min: 13}}", None),
        ("disabled: True", "it is disabled in the list"),
        ("tf_min_version: 2.11", "it needs TensorFlow 2.11 or later"),
        ("tf_max_version: 2.10", None),
        ("tf_max_version: 2.9", "it needs TensorFlow 2.9 or earlier"),
        ("opset_constraints: {onnx: {max: 12}}", "it limits onnx's opset to max 12"),
        ("opset_constraints: {onnx: {excluded: [11, 13]}}", "excluded 11 and 13"),
        ("opset_constraints: {com.microsoft: {min: 1}}", "this run's is None"),
    ],
)
def test_what_a_list_leaves_out(entry, text, reason):
    found = entry(text).exclusion(Setup(Version("2.10.1"), {"onnx": 13}, False))
    assert found is None if reason is None else reason in found


def test_an_entry_becomes_a_case(entry, project):
    Image.new("RGB", (9, 9), (255, 0, 10)).save(project.root / "beach.jpg", "PNG")
    inputs = "{'a:0': [2, 3, 4, 3], b: {shape: [4], input_get: get_ramp}, c: np.ones(1)}"
    settings = "outputs: ['y:0'], ptol: 0.1, force_input_shape: true, tag: 'serve,gpu'"
    case = entry(f"input_get: get_beach, inputs: {inputs}, {settings}").case(
        {"flags": []}, project.root
    )
    photographs = np.load(case["inputs"]["a:0"])
    assert (photographs.shape, photographs[1, 0, 0].tolist()) == ((2, 3, 4, 3), [255, 0, 10])
    assert case["inputs"]["b"] == {"generate": "ramp", "shape": [4]}
    assert (case["outputs"], case["tags"]) == (["y:0"], ["serve", "gpu"])
    (step,) = case["convert"]
    assert step["tolerance"] == {"rtol": 0.01, "atol": 1e-6, "outside": 0.1}
    assert step["shapes"] == {"a:0": [2, 3, 4, 3], "b": [4], "c": [1]}


def test_an_enabled_entry_with_no_model_is_no_pass(project, monkeypatch):
    monkeypatch.chdir(project.root)
    entry = "model: absent.pb, inputs: {x: [1]}, outputs: y"
    project.write("list.yaml", f"gone: {{{entry}}}\noff: {{{entry}, disabled: true}}")
    assert main(["tf2onnx", "--config", "list.yaml", "--runtime", "local"]) == 3
    cells = json.loads((project.root / "artifacts/reports/results.json").read_bytes())["cells"]
    assert [(cell["case"], cell["verdict"]) for cell in cells] == [
        ("gone", "write-error"),
        ("off", "skipped"),
    ]
    assert "list.yaml:1: absent.pb does not exist" in cells[0]["message"]


@pytest.mark.parametrize("year", [2019, 2026])
def test_list_names_every_entry(year, capsys):
    if not (path := SHARED / f"data/tf2onnx/list-{year}.yaml").exists():
        pytest.skip("../shared/data is absent")
    assert main(["tf2onnx", "--config", str(path), "--list"]) == 0
    assert capsys.readouterr().out.split() == list(yaml.safe_load(path.read_bytes()))
