"""tf2onnx's own lists and models, unchanged."""

import csv
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from support import SHARED

LISTS = SHARED / "data" / "tf2onnx"
pytestmark = pytest.mark.skipif(not LISTS.is_dir(), reason="../shared/data is absent")
PRESENT = ["regression-graphdef", "regression-checkpoint", "regression-saved-model", "benchtf-fc"]
REDUNDANT = [f"{kind}_with_redundant_inputs" for kind in ("saved_model", "graphdef", "checkpoint")]


def converted(run):
    return {cell["case"]: cell for cell in run.cells.values() if "+" in cell["format"]}


@pytest.fixture
def served(tmp_path):
    """The address of a server for this test's folder."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("year", "names"), [(2019, PRESENT + REDUNDANT), (2026, PRESENT)])
def test_a_whole_list(large_project, served, year, names):
    project, config = large_project(), f"--config={LISTS}/list-{year}.yaml"
    flags = "--opset=13", "--perf=perf.csv", "--onnx-file=onnx", "--fold_const"
    run = project("tf2onnx", config, *flags, f"--tests={','.join(names)}")
    assert (run.status, list(converted(run))) == (0, names)
    print({name: cell["max_abs"] for name, cell in converted(run).items()})
    assert {cell["verdict"] for cell in run.cells.values()} == {"match"}
    assert {path.stem for path in (project.root / "onnx").glob("*.onnx")} == set(names)
    with (project.root / "perf.csv").open() as file:
        header, *rows = csv.reader(file)
    assert (header, [row[0] for row in rows]) == (["test", "tensorflow", "onnx"], names)
    assert all(float(seconds) > 0 for row in rows for seconds in row[1:])

    # The environments are built by now. As a proxy, the test's server refuses every download.
    project.variables |= {"http_proxy": served, "https_proxy": served, "no_proxy": ""}
    run = project("tf2onnx", config, "--opset=13", "--fold_const")
    verdicts = {name: cell["verdict"] for name, cell in converted(run).items()}
    assert list(verdicts) == project("tf2onnx", config, "--list").stdout.split()
    assert [name for name in verdicts if verdicts[name] == "match"] == [
        name for name in verdicts if name in names
    ]
    assert (run.status, set(verdicts.values())) == (3, {"match", "skipped", "write-error"})


def test_caffe2(large_project):
    flags = "--backend=caffe2", "--target=caffe2", "--fold_const", "--tests=benchtf-fc"
    run = large_project()("tf2onnx", f"--config={LISTS}/list-2019.yaml", *flags)
    (cell,) = converted(run).values()
    assert (cell["verdict"], cell["backend"]) == ("match", "Caffe2")


def test_other_keys_and_a_download(large_project, served, tmp_path):
    project = large_project()
    project.variables["no_proxy"] = "127.0.0.1"
    archive = shutil.make_archive(tmp_path / "net", "gztar", LISTS / "models", "regression")
    project.write(
        "list.yaml",
        f"""\
        downloaded: &net
          url: {served}/net.tar.gz
          model: regression/graphdef/frozen.pb
          inputs: {{"X:0": "np.array([1, 2, 3])"}}
          outputs: ["pred:0"]
          force_input_shape: true
        shapes: {{<<: *net, check_only_shape: true}}
        blind: {{<<: *net, skip_tensorflow: true}}
        wrong: {{<<: *net, outputs: ["absent:0"]}}
        """,
    )
    flags = "--config=list.yaml", "--extra_opset=com.microsoft:1", "--target=rs5,rs6"
    cells = converted(project("tf2onnx", *flags, "--cache=downloads"))
    assert {name: (cell["verdict"], cell["weak"]) for name, cell in cells.items()} == {
        "downloaded": ("match", False),
        "shapes": ("match", True),
        "blind": ("skipped", False),
        "wrong": ("write-error", False),
    }
    assert "it ran, and there is no reference" in cells["blind"]["message"]
    assert list((project.root / "downloads").rglob("frozen.pb"))

    shutil.make_archive(archive.removesuffix(".tar.gz"), "gztar", LISTS, "models/regression")
    cell = converted(project("tf2onnx", *flags, "--cache=elsewhere"))["downloaded"]
    assert (cell["verdict"], "The file has changed" in cell["message"]) == ("write-error", True)
