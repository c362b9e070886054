"""`crossload doctor` and `crossload clean`. No test lets `clean` reach the machine's daemon."""

import pytest

from support import ENVIRONMENTS


@pytest.fixture
def alone(new_project, tmp_path):
    project = new_project(None).cases(
        {"a": "", "b": ""}, {"a": "readers: old", "b": "readers: old"}
    )
    project.variables |= {"DOCKER_HOST": f"unix://{tmp_path}/no-daemon.sock"}
    return project


def test_doctor_names_what_is_missing_and_the_fix(alone):
    run = alone("doctor")
    assert run.status == 0
    for line in ("ok       PyPI", "ok       conda-forge", "absent   Docker", "Start the daemon"):
        assert line in run.stdout
    alone.variables["UV_OFFLINE"] = "true"
    alone.variables["CROSSLOAD_CACHE"] = str(alone.root / "cache")
    alone.write("matrix.yaml", ENVIRONMENTS + "case: {}")
    run = alone("doctor", "--runtime", "docker")
    missing = [line.split()[1] for line in run.stdout.splitlines() if line.startswith("MISSING")]
    assert (run.status, missing) == (3, ["PyPI:", "Docker:", "matrix.yaml:"])


def test_clean_frees_only_what_crossload_made_and_no_artifact_unless_told(alone, tmp_path):
    alone.variables["CROSSLOAD_CACHE"] = str(cache := tmp_path / "cache")
    assert alone("run").status == 0
    foreign = [cache / "environments/mine/file", cache / "downloads/film.mp4", cache / "notes"]
    for path in foreign:
        alone.write(path, "not crossload's")

    def left():
        cases = sorted(path.parts[-4] for path in alone.root.glob("artifacts/models/*/*/*/*"))
        return len(list(cache.glob("environments/*/bin"))), cases

    assert "local environments: 1" in alone("clean", "--dry-run").stdout
    assert (alone("clean", "--artifact", "c/*").status, left()) == (2, (1, ["a", "b"]))
    assert (alone("clean", "--artifact", "a/*").status, left()) == (0, (1, ["b"]))
    assert (alone("clean").status, left()) == (0, (0, ["b"]))
    assert all(path.exists() for path in foreign)
    assert not (cache / "downloads/conda").exists()


def test_clean_frees_the_outcomes_of_old_edits_and_downloads_that_are_elsewhere(alone, tmp_path):
    for edit in ("# One.", "# Two."):
        alone.cases({"a": edit}, {"a": "readers: old"})("run")
    download = alone.write(tmp_path / f"downloads/sources/sha256-{'0' * 64}/model.pkl", "")
    alone.variables["CROSSLOAD_DOWNLOADS"] = str(tmp_path / "downloads")

    def left(*flags):
        alone.variables["CROSSLOAD_CACHE"] = str(tmp_path / "cache")
        assert alone("clean", *flags).status == 0
        return len(
            list(alone.root.glob("artifacts/outcomes/a/custom/old/old/*"))
        ), download.exists()

    assert [left("--dry-run"), left(), left("--downloads"), left("--outcomes")] == [
        *((2, True), (1, True), (1, False), (0, False))
    ]


@pytest.mark.thorough
def test_clean_lists_crossloads_images_and_no_others(new_project, daemon, own_base):
    project = new_project(None).cases({"a": ""})
    assert project("build", "--runtime", "docker", "--writer", "old").status == 0
    listed = project("clean", "--dry-run").stdout
    assert "crossload/env:" in listed
    assert "crossload-test/" not in listed
