"""What users stored must open in every later release.

Each folder in stored/ is a project as one schema left it. Never edit one: add another.
"""

import json
import shutil
from pathlib import Path

import pytest

from crossload.cli import main
from crossload.environments import platforms


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda p: p.name
)
def test_its_lock_artifact_and_reads_are_still_found(stored, tmp_path):
    if platforms.current().name != "linux-64":
        pytest.skip("the stored lock is for linux-64")
    project = shutil.copytree(stored, tmp_path / "project")
    assert main(["report", "--locked", "-f", str(project / "matrix.yaml")]) == 0
    cells = json.loads((project / "artifacts/reports/results.json").read_bytes())["cells"]
    assert {(cell["verdict"], cell["max_abs"]) for cell in cells} == {("match", 0)}


def test_what_a_file_browser_leaves_does_not_damage_an_artifact(tmp_path):
    if platforms.current().name != "linux-64":
        pytest.skip("the stored lock is for linux-64")
    project = shutil.copytree(Path(__file__).with_name("stored") / "1-model", tmp_path / "project")
    (model,) = project.glob("artifacts/models/*/*/*/*/model")
    for stray, status in ((".DS_Store", 0), ("other.pkl", 3)):
        (model / stray).write_text("")
        assert main(["report", "--locked", "-f", str(project / "matrix.yaml")]) == status
