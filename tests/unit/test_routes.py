"""`convert:` in matrix.yaml, and the cells that it plans."""

import pytest

from crossload import config
from crossload.planning.plan import Selection, plan
from crossload.util.errors import UsageError

HEAD = """\
environments:
  tensorflow: {versions: [2.15.1]}
  tf2onnx: {versions: [1.16.1, 1.17.0]}
  tvm: {versions: [0.27.0]}
  onnxruntime: {versions: [1.20.1]}
cases:
  net: {recipe: net.py, formats: saved-model, writers: tensorflow, readers: onnx*, convert: %s}
"""


@pytest.fixture
def cells(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.write("net.py", "def export(model, inputs, path): ...")
    return lambda steps: plan(config.load(project.write("matrix.yaml", HEAD % steps)))


def test_each_list_is_an_axis(cells):
    control, *converted = cells("[{to: onnx, in: tf2onnx, opset: [13, 17]}]")
    assert control.id == "net/saved-model/tensorflow-2.15.1/tensorflow-2.15.1"
    assert [cell.id for cell in converted] == [
        f"net/saved-model+onnx@tf2onnx-{version},opset={opset}/tensorflow-2.15.1/onnxruntime-1.20.1"
        for version in ("1.16.1", "1.17.0")
        for opset in (13, 17)
    ]
    assert {(cell.expected, cell.control) for cell in converted} == {
        (control.expected, control.actual)
    }
    assert len(Selection(converter=["tf2onnx-1.17.0"]).apply(converted)) == 2


def test_routes_share_the_steps_that_they_start_with(cells):
    _, one, other = cells("[{to: onnx}, {to: tvm, in: tvm, target: [llvm, llvm -mcpu=x]}]")
    assert other.format == "saved-model+onnx+tvm@tvm-0.27.0,target=llvm_-mcpu_x"
    assert one.conversions[0] is other.conversions[0]
    assert one.conversions[0].environment is one.writer


def test_a_reader_gets_neither_the_reference_nor_the_recipe(cells):
    read = cells("{to: onnx}")[1].actual.source
    assert (set(read.needs), read.code.recipe) == ({"model", "feed"}, None)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("{in: tf2onnx}", "needs `to"),
        ("{to: onx}", "Did you mean `onnx`"),
        ("{to: onnx, in: tf2onx}", "matches no environment"),
        ("{to: onnx, opsets: 13}", "Did you mean `opset`"),
        ("{to: onnx, opset: []}", "`opset` is empty"),
        ("{to: onnx, exporter: dynamo}", "`exporter` means nothing when converting saved-model"),
        ("{to: tflite, quantize: int4}", "unknown value of `quantize`"),
        ("{to: tvm}", "does not convert saved-model to tvm"),
        ("{to: onnx, using: exprot}", "Did you mean `export`"),
        ("{to: onnx, target: [a b, a/b]}", "two conversions are both named"),
        ("{to: onnx, inputs: {x: {transpose: [0, 2]}}}", "must name each axis once"),
        ("{to: onnx, tolerance: {outside: 5}}", "write 0.05 for 5%"),
        ("{to: onnx, tolerance: {cosine: 0}}", "must be above 0"),
        ("{to: onnx, tolerance: {top_k: 1, atol: 1}}", "`top_k` takes the place of `atol`"),
        (f"[{'{to: onnx, opset: [1, 2, 3, 4]}, ' * 6}]", "make 4,096 conversions"),
    ],
)
def test_mistakes(cells, steps, cause):
    with pytest.raises(UsageError, match=f"matrix.yaml:7: .*{cause}"):
        cells(steps)
