import json

import pytest

from crossload.store.folder import Stored
from crossload.store.manifest import Manifest
from support import in_new_infer, in_new_load

# Its bytes differ every time that it is trained, so an artifact that is made again shows.
UNSEEDED = """
def save(model, path):
    sound_save(model, path)
    with open(path + "/padding", "wb") as file:
        file.write(os.urandom(1 << 20))

def load(path):
    assert os.path.getsize(path + "/padding") == 1 << 20
    return sound_load(path)
"""
RECIPES = {"sound": UNSEEDED, "off": in_new_infer("out['y'] += 1"), "raises": in_new_load("1 / 0")}
RIGHT = {
    **{f"{name}/custom/old/old": "match" for name in RECIPES},
    "sound/custom/old/new": "match",
    "off/custom/old/new": "mismatch",
    "raises/custom/old/new": "load-error",
}


class Trial:
    """A project whose right verdicts are known."""

    def __init__(self, project):
        self.project = project.cases(RECIPES)

    def artifacts(self):
        """Each one's hashes, once it is seen to be whole."""
        found = {}
        for folder in self.project.root.glob("artifacts/models/*/*/*/*"):
            Stored(folder, Manifest.read(folder)).verify()
            found[folder] = json.loads((folder / "manifest.json").read_bytes())["files"]
        return found

    def is_right_or_a_clear_error(self, *flags, naming=""):
        """Gives whether it was an error."""
        run = self.project("run", *flags)
        wrong = {name: found for name, found in run.verdicts.items() if found != RIGHT[name]}
        assert set(wrong.values()) <= {"env-error"}, run
        assert run.status == (
            1 if {"mismatch", "load-error"} & {*run.verdicts.values()} else 3
        ) or (run.status == 3 and "cannot go on" in run.stderr), run
        failed = bool(wrong) or run.status == 3
        assert not failed or naming in (run.stdout + run.stderr).lower(), run
        return failed

    def recovers(self, *flags):
        before = self.artifacts()
        run = self.project("run", *flags)
        assert (run.status, run.verdicts) == (1, RIGHT), run
        assert before.items() <= self.artifacts().items()
        assert not [p for p in self.project.root.glob("artifacts/.scratch/*") if p.is_dir()]


@pytest.fixture
def trial(new_project):
    return lambda *arguments, **others: Trial(new_project(*arguments, **others))
