"""The shipped `resume` cases notice a checkpoint that infers well, and has lost its optimizer."""

import shutil

import pytest

from support import ROOT

LOSES = {
    "torch": """
sound_load = load

def load(path):
    parts = sound_load(path)
    parts["optimizer"].state.clear()
    return parts
""",
    "keras": """
def load(path):
    model = keras.models.load_model(path + "/model.keras", compile=False)
    model.compile(keras.optimizers.Adam(RATE), "sparse_categorical_crossentropy")
    return model
""",
}


@pytest.mark.parametrize(
    ("name", "family", "formats"),
    [
        ("torch", "torch: {versions: [2.5.1, 2.14.1]}", "custom"),
        ("keras", "tensorflow: {versions: [2.18.1, 2.22.0]}", "keras"),
    ],
)
def test_lost_optimizer_state(new_project, name, family, formats):
    project = new_project()
    shutil.copy(ROOT / "cases" / "synthetic.py", project.root)
    recipe = (ROOT / "cases" / f"{name}_resume.py").read_text()
    project.write("sound.py", recipe)
    project.write("lost.py", recipe + LOSES[name])
    project.write(
        "matrix.yaml",
        f"""\
        environments: {{{family}}}
        defaults: {{writers: "*", readers: "*", formats: {formats}}}
        cases: {{sound: {{recipe: sound.py}}, lost: {{recipe: lost.py}}}}
        """,
    )
    cells = project("run").cells.values()
    verdicts = {(cell["case"], cell["verdict"]) for cell in cells}
    assert verdicts == {("sound", "match"), ("lost", "mismatch")}
    for message in (cell["message"] for cell in cells if cell["case"] == "lost"):
        assert "resume.losses" in message
        assert "resume.change" in message
        assert "output," not in message
