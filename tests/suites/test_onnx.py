"""The suite `onnx` across real releases of ONNX Runtime, against a plain script's verdicts."""

import json
import subprocess

import pytest

from support import python_of

ENVIRONMENTS = """\
environments:
  ort-1.14.1: {python: "3.10", packages: [onnxruntime==1.14.1, onnx==1.16.2, numpy==1.26.4]}
  ort-1.20.1: {python: "3.10", packages: [onnxruntime==1.20.1, onnx==1.16.2, numpy==1.26.4]}
  ort-1.23.2: {python: "3.10", packages: [onnxruntime==1.23.2, onnx==1.16.2, numpy==1.26.4]}
"""
READERS = ["ort-1.14.1", "ort-1.20.1", "ort-1.23.2"]
CEIL_MODE = "AveragePool-averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
# 1.20.1 gives this one another shape than the test has, and later releases correct that.
CORRECTED = "MaxPool-maxpool_2d_ceil_output_size_reduce_by_one"
IR_10 = "Flatten-flatten_axis1"
PLAIN = [CEIL_MODE, CORRECTED, IR_10, "Relu-relu", "Softmax-softmax_axis_0_expanded"]
UNUSUAL = [
    "Cast-cast_FLOAT8E4M3FN_to_FLOAT",
    "Constant-constant",
    "OptionalHasElement-optional_has_element_empty_optional_input",
    "SequenceInsert-sequence_insert_at_front",
    "StringConcat-string_concat_utf8",
]
RANDOM = "Bernoulli-bernoulli"
SCRIPT = """
import json, pathlib, sys
import onnx, onnx.numpy_helper, onnxruntime

found = {}
for member in sys.argv[1:]:
    tests = pathlib.Path(onnx.__file__).parent / "backend/test/data/node"
    folder = tests / ("test_" + member.partition("-")[2])
    try:
        session = onnxruntime.InferenceSession(str(folder / "model.onnx"))
    except Exception:
        found[member] = None
        continue
    given = onnx.load_tensor(str(folder / "test_data_set_0/input_0.pb"))
    (output,) = session.run(None, {given.name: onnx.numpy_helper.to_array(given)})
    found[member] = output.ravel().tolist()
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def suite(large_project):
    def suite(settings, environments=ENVIRONMENTS):
        project = large_project()
        project.write("matrix.yaml", f"{environments}cases:\n  all: {{suite: onnx, {settings}}}\n")
        return project

    return suite


@pytest.fixture(scope="module")
def sliced(suite):
    members = ", ".join([*PLAIN, *UNUSUAL, RANDOM])
    sides = "writers: ort-1.20.1, readers: 'ort-*', rollback: true"
    project = suite(f"{sides}, include: [{members}]")
    run = project("run")
    return project, lambda member, reader: run.cells[f"all-{member}/onnx/ort-1.20.1/{reader}"]


def test_the_verdicts_are_a_plain_scripts(sliced):
    project, cell = sliced
    outputs = {
        reader: json.loads(
            subprocess.check_output([python_of(project, reader), "-c", SCRIPT, *PLAIN])
        )
        for reader in READERS
    }
    for reader, found in outputs.items():
        for member, values in found.items():
            is_same = values == pytest.approx(outputs["ort-1.20.1"][member], rel=1e-3, abs=1e-5)
            verdict = "load-error" if values is None else "match" if is_same else "mismatch"
            assert cell(member, reader)["verdict"] == verdict, (member, reader)


def test_it_finds_that_average_pool_changed_its_divisor(sliced):
    found = sliced[1](CEIL_MODE, "ort-1.23.2")
    assert (found["verdict"], found["control"]) == ("mismatch", "match")
    assert found["member"]["subject"] == "AveragePool"


def test_it_finds_that_an_older_reader_refuses_a_newer_ir_version(sliced):
    found = sliced[1](IR_10, "ort-1.14.1")
    assert (found["verdict"], found["direction"]) == ("load-error", "rollback")
    assert "Unsupported model IR version: 10" in found["message"]


def test_a_writer_that_departs_from_the_test_is_the_reference(sliced):
    found = sliced[1](CORRECTED, "ort-1.23.2")
    assert found["verdict"] == "mismatch"
    assert any("the test's own outputs" in said for said in found["scope"]["left_out"])


@pytest.mark.parametrize("member", UNUSUAL)
def test_values_that_are_no_plain_tensors_cross(sliced, member):
    assert sliced[1](member, "ort-1.23.2")["verdict"] == "match"


def test_a_random_operator_raises_no_alarm(sliced):
    assert sliced[1](RANDOM, "ort-1.23.2")["set_aside"]


def test_over_a_thousand_tests_are_listed(suite):
    planned = suite("writers: ort-1.20.1, readers: ort-1.20.1")("plan", "--json")
    members = [cell["member"] for cell in json.loads(planned.stdout)["cells"]]
    assert len({member["name"].lower() for member in members}) == len(members) > 1200
    assert len({member["subject"] for member in members}) > 180


def test_a_package_that_ships_no_files_generates_its_tests(suite):
    newest = (
        'environments:\n  ort: {python: "3.12", packages: [onnxruntime==1.32.0, onnx==1.24.0]}\n'
    )
    members = ", ".join(["Constant-constant", "StringConcat-string_concat_utf8", PLAIN[-1]])
    run = suite(f"writers: ort, readers: ort, include: [{members}]", newest)("run")
    assert (run.status, list(run.verdicts.values())) == (0, ["match"] * 3)
