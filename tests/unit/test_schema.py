"""docs/matrix.schema.json is current, and agrees with what crossload itself accepts."""

import json
import runpy

import jsonschema
import pytest
import yaml

from crossload.config import cases, conversions, environments, inputs, sources, tolerances
from support import ROOT

SCHEMA = json.loads((ROOT / "docs/matrix.schema.json").read_text())
PARTS = SCHEMA["$defs"]
MATRICES = [ROOT / "matrix.yaml", *ROOT.glob("examples/*/matrix.yaml")]
MATRICES += ROOT.glob("harness/crossload/commands/starter/matrix.yaml")


def test_it_is_current():
    """`nox -s schema` writes it."""
    assert runpy.run_path(ROOT / "docs/make_schema.py")["make_schema"]() == SCHEMA


def test_its_keys_are_those_that_are_read():
    assert set(PARTS["environment"]["properties"]) == set(environments._KEYS)
    assert set(PARTS["case"]["properties"]) == set(cases._KEYS)
    assert set(PARTS["tolerance"]["properties"]) == {*tolerances._KEYS, "outputs"}
    file = {*sources.KEYS, *inputs._TABLE_KEYS, *inputs._IMAGE_KEYS}
    assert set(PARTS["input"]["anyOf"][-1]["properties"]) == file
    step = PARTS["case"]["properties"]["convert"]["anyOf"][0]
    assert set(step["properties"]) > set(conversions._KEYS)


@pytest.mark.parametrize("path", MATRICES, ids=lambda path: path.parent.name)
def test_each_matrix_of_the_project_is_valid(path):
    validator = jsonschema.Draft202012Validator(SCHEMA)
    assert list(validator.iter_errors(yaml.safe_load(path.read_text()))) == []


@pytest.mark.parametrize("case", ["reader: e", "tolerance: {rtoll: 1}", "inputs: {path: [a]}"])
def test_a_slip_is_marked(case):
    matrix = yaml.safe_load(f"environments: {{e: {{packages: numpy}}}}\ncases: {{a: {{{case}}}}}")
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(matrix, SCHEMA)
