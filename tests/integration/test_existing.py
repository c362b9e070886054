"""`interpreter:` and `image:` environments, which are keyed by what they hold."""

import io
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import uuid
from pathlib import Path

import numpy as np
import pytest

from support import ENVIRONMENTS, environment_images

# A framework whose next build has the same version, and other numbers.
USES_LIBRARY = """
def infer(model, inputs):
    try:
        from nightly import SCALE
    except ImportError:
        SCALE = 1
    return {name: SCALE * values for name, values in sound_infer(model, inputs).items()}
"""


def with_reader(project, stanza, code=USES_LIBRARY):
    head = ENVIRONMENTS.replace("defaults", f"  own: {{{stanza}}}\ndefaults")
    return project.cases({"a": code}, {"a": "writers: new, readers: own"}, environments=head)


def own(run):
    (cell,) = (cell for cell in run.cells.values() if cell["reader"] == "own")
    return cell


@pytest.fixture
def site(tmp_path):
    """The site-packages of a new virtual environment, with numpy in it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    folder = Path(sysconfig.get_path("purelib", "venv", {"base": str(tmp_path / "venv")}))
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (folder / path.name).symlink_to(path)
    return folder


@pytest.fixture
def nightly(new_project, site, tmp_path):
    project = new_project()
    project.variables["NIGHTLY_VENV"] = str(tmp_path / "venv")
    return project


@pytest.mark.parametrize("installed", ["in place", "by a path file", "by a finder"])
def test_a_rebuild_under_the_same_version_is_tested_again(nightly, site, tmp_path, installed):
    home = site if installed == "in place" else tmp_path / "source"
    home.mkdir(exist_ok=True)
    if installed == "by a path file":
        (site / "nightly.pth").write_text(f"{home}\n")
    if installed == "by a finder":
        (site / "nightly.py").write_text(f"exec(open({str(home / 'nightly.py')!r}).read())")
        (site / "nightly-1.dist-info").mkdir()
        origin = f'{{"url": "{home.as_uri()}", "dir_info": {{"editable": true}}}}'
        (site / "nightly-1.dist-info" / "direct_url.json").write_text(origin)
    project = with_reader(nightly, 'interpreter: "${NIGHTLY_VENV}/bin/python"')
    (home / "nightly.py").write_text("SCALE = 1")
    assert [(own(r)["verdict"], own(r)["cached"]) for r in map(project, ["run", "run"])] == [
        ("match", False),
        ("match", True),
    ]
    (home / "nightly.py").write_text("SCALE = 2")
    assert own(project("run"))["verdict"] == "mismatch"
    assert not list(project.root.glob("images/own*"))


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_so_is_a_rebuilt_library_that_is_outside_pythons_path(nightly, site, tmp_path):
    def compile_with(scale):
        command = ["cc", "-shared", "-x", "c", "-o", tmp_path / "libnightly.so", "-"]
        subprocess.run(command, input=f"int scale(void) {{ return {scale}; }}".encode(), check=True)

    library = f"import ctypes\nSCALE = ctypes.CDLL({str(tmp_path / 'libnightly.so')!r}).scale()"
    (site / "nightly.py").write_text(library)
    project = with_reader(nightly, "interpreter: $NIGHTLY_VENV")
    compile_with(1)
    assert [own(project("run"))["cached"] for _ in range(2)] == [False, True]
    compile_with(2)
    assert own(project("run"))["verdict"] == "mismatch"


@pytest.mark.parametrize(
    ("stanza", "said"),
    [
        ('interpreter: "${NO_SUCH_VENV}/bin/python"', "needs the variable NO_SUCH_VENV"),
        ("interpreter: venv/bin/python", "venv/bin/python, does not exist"),
        ("interpreter: matrix.yaml/..//case_a.py", "does not start: Permission denied"),
        ("image: serving", "runs only in Docker"),
    ],
)
def test_one_that_is_not_there_costs_only_its_own_cells(new_project, stanza, said):
    run = with_reader(new_project(), stanza)("run")
    assert (run.status, run.by_reader) == (3, {"new": "match", "own": "env-error"})
    assert said in own(run)["message"]


@pytest.mark.thorough
def test_an_image_is_run_with_its_own_python_and_keyed_by_its_id(new_project, daemon):
    project = new_project("docker").cases({"a": ""}, {"a": "writers: new"})
    assert project("build", "--writer", "new").status == 0
    base = next(tag for tag in environment_images(daemon) if ":new-" in tag)
    name, made = f"crossload-test/serving:{uuid.uuid4().hex}", []

    def release(scale):
        dockerfile = (
            f"FROM {base}\nCOPY nightly.py /app/\nENV PATH=/opt/env/bin:/bin PYTHONPATH=/app\n"
            'USER 1234\nENTRYPOINT ["serve"]\n'
        )
        context = io.BytesIO()
        with tarfile.open(fileobj=context, mode="w") as archive:
            for file, text in {"Dockerfile": dockerfile, "nightly.py": f"SCALE = {scale}"}.items():
                entry = tarfile.TarInfo(file)
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        context.seek(0)
        built = daemon.images.build(
            fileobj=context, custom_context=True, tag=name, forcerm=True, network_mode="none"
        )
        made.append(built[0].id)

    with_reader(project, f"image: {name}")
    try:
        release(1)
        runs = [own(project("run")) for _ in range(2)]
        assert [(c["verdict"], c["cached"]) for c in runs] == [("match", False), ("match", True)]
        release(2)
        assert own(project("run"))["verdict"] == "mismatch"
    finally:
        for image in made:
            daemon.api.remove_image(image, force=True)
