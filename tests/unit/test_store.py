import json
import os

import pytest

from crossload import config
from crossload.planning.plan import plan
from crossload.store.folder import FolderStore
from crossload.store.manifest import Manifest
from crossload.util.errors import UnreadableError
from crossload.util.locking import scratch

KEY = "ab" * 32


def anything(manifest):
    return True


@pytest.fixture
def cell(project):
    return plan(config.load(project.cases({"a": ""}).root / "matrix.yaml"))[1]


@pytest.fixture
def store(project):
    return FolderStore(project.root / "artifacts")


@pytest.fixture
def publish(project, store):
    def publish(part, content):
        staged = project.write(f"staged-{content}/model/weights", content).parents[1]
        return store.publish(part.source, Manifest(KEY, "here"), staged).result.folder

    return publish


def test_the_first_artifact_wins_and_the_last_read(cell, store, publish):
    assert publish(cell.expected, "first") == publish(cell.expected, "second")
    found = store.artifact(cell.expected.source, KEY, anything).result
    assert (found.folder / "model" / "weights").read_text() == "first"
    publish(cell.actual, "third")
    newest = publish(cell.actual, "fourth")
    assert store.latest(cell.actual.source, KEY, anything).result.folder == newest


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


DAMAGE = {
    "does not have its recorded hash": lambda at: (at / "model/weights").write_text("other"),
    "is missing": lambda at: (at / "model/weights").unlink(),
    "was added": lambda at: (at / "model/more").touch(),
    "is a link": lambda at: (at / "model/link").symlink_to("weights"),
    "manifest cannot be read": lambda at: (at / "manifest.json").write_text("{"),
    "manifest was edited": lambda at: edit_manifest(at, imports={"a": None}),
    "newer crossload": lambda at: edit_manifest(at, schema=2),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_artifact_is_a_write_error_and_is_kept(cell, store, publish, cause):
    folder = publish(cell.expected, "weights")
    DAMAGE[cause](folder)
    fault = store.artifact(cell.expected.source, KEY, anything).result
    assert fault.verdict == "write-error"
    assert cause in fault.message
    assert folder.exists()


def test_a_damaged_read_is_as_good_as_none(cell, store, publish):
    (publish(cell.actual, "outputs") / "model" / "weights").write_text("other")
    assert store.latest(cell.actual.source, KEY, anything) is None


def test_a_pipe_is_refused_and_not_opened(cell, store, tmp_path):
    (tmp_path / "staged").mkdir()
    os.mkfifo(tmp_path / "staged" / "pipe")
    with pytest.raises(UnreadableError, match="special file"):
        store.publish(cell.expected.source, Manifest(KEY, "here"), tmp_path / "staged")


def test_scratch_removes_what_a_dead_run_left_and_not_what_a_live_one_uses(tmp_path):
    (tmp_path / "dead" / "in").mkdir(parents=True)
    with scratch(tmp_path) as first, scratch(tmp_path) as second:
        assert {path for path in tmp_path.iterdir() if path.is_dir()} == {first, second}
    assert not first.exists()
