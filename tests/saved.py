"""A script saves models in an old release, with no crossload involved. Then they are checked."""

import json
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from crossload.sources.models.provenance import read_provenance
from crossload.sources.models.recognise import recognise
from support import Project, run_plainly

SCRIPTS = Path(__file__).with_name("scripts")


@dataclass
class Saved:
    project: Project
    environments: dict

    def run(self, **cases):
        defaults = {"writers": "old", "readers": "new"}
        matrix = {"environments": self.environments, "defaults": defaults, "cases": cases}
        self.project.write("matrix.yaml", json.dumps(matrix))
        return self.project("run")

    def matches(self, pattern, **settings):
        """The formats of these models, which must give what the script got from them in memory."""
        files = {"inputs": "inputs/{name}.npz", "expected": "expected/{name}.npz"}
        if "*" not in pattern:
            files = {key: path.format(name=Path(pattern).stem) for key, path in files.items()}
        given = {key: value for key, value in (files | settings).items() if value is not None}
        run = self.run(a={"model": f"models/{pattern}", **given})
        assert run.status == 0, run
        cells = run.cells.values()
        assert {(c["writer"], c["reader"]) for c in cells} == {
            ("old", "old"),
            ("old", "new"),
            ("expected", "new"),
        }
        assert not any(cell["weak"] or cell["synthetic"] for cell in cells), run
        return {cell["case"].removeprefix("a-"): cell["format"] for cell in cells}

    def matches_with_no_inputs(self, pattern, **settings):
        run = self.run(a={"model": f"models/{pattern}", **settings})
        assert run.status == 0, run
        assert all(cell["synthetic"] and not cell["weak"] for cell in run.cells.values()), run

    def converts(self, pattern, steps, readers, **settings):
        """The verdict of each model in these readers, after these conversions."""
        inputs = "inputs/{name}.npz" if "*" in pattern else f"inputs/{Path(pattern).stem}.npz"
        case = {"model": f"models/{pattern}", "inputs": inputs, "convert": steps}
        cells = self.run(a={**case, "readers": readers, **settings}).cells.values()
        converted = [cell for cell in cells if "+" in cell["format"]]
        print(*(f"{cell['id']} {cell['max_abs']}" for cell in converted), sep="\n")
        assert not any(cell["weak"] for cell in converted)
        return Counter(cell["verdict"] for cell in converted)

    def saves_from_a_recipe(self, recipe, *formats):
        self.project.write("recipe.py", recipe)
        run = self.run(a={"recipe": "recipe.py", "formats": formats})
        assert (run.status, len(run.cells)) == (0, 2 * len(formats))

    def names_the_damage(self, name, **settings):
        """With its largest file cut short, it is refused, or the writer's load is blamed."""
        path = self.project.root / "models" / name
        files = [p for p in path.rglob("*") if p.suffix != ".md"] or path.parent.glob(
            f"{path.stem}.*"
        )
        file = max(filter(Path.is_file, files), key=lambda file: file.stat().st_size)
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 2])
        try:
            run = self.run(a={"model": f"models/{name}", **settings})
        finally:
            file.write_bytes(whole)
        is_refused = run.status == 2 and name in run.stderr
        assert is_refused or (run.status == 3 and "load raised" in run.stdout), run

    def recorded(self, name):
        """What the host reads from a model of the packages that wrote it."""
        return read_provenance(recognise(self.project.root / "models" / name)).requested


def save(project, script, old, new, **others):
    """An environment is its packages, or its whole stanza."""
    given = {"old": old, "new": new, **others}
    stanzas = {name: e if isinstance(e, dict) else {"packages": e} for name, e in given.items()}
    saved = Saved(project, stanzas)
    root = saved.project.root
    shutil.copy(SCRIPTS / script, root / "train.py")
    shutil.copy(SCRIPTS / "keep.py", root)
    run_plainly(project, "train.py", stanzas["old"])
    return saved
