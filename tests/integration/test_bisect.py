"""`crossload bisect` and `upgrade`, against an index of small packages whose history is known."""

import io
import json
import math
import re
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

# What each release of `frame` does to a model's outputs.
FRAME = {
    **dict.fromkeys(["1.0", "1.1", "1.2", "1.2.1"], "SCALE = 1"),
    "1.3": "SCALE = 2",
    **dict.fromkeys(["1.4", "1.5", "1.6", "1.7", "2.0", "2.0.1"], "SCALE = 1"),
    "2.0.2": "SCALE = 3",  # Yanked.
    "2.0.3": "SCALE = 3",  # It needs a package that does not exist.
    **dict.fromkeys(["2.0.4", "2.1rc1", "2.1", "2.2", "2.3"], "SCALE = 3"),
    **dict.fromkeys(["3.0", "3.1"], "SCALE = None"),
}
HELPER = {
    version: f"SHIFT = {int(version >= '1.3')}" for version in ("1.0", "1.1", "1.2", "1.3", "1.4")
}
OTHER = dict.fromkeys(("1.0", "2.0"), "")
RECIPE = """
import frame, helper

def infer(model, inputs):
    return sound_infer(model, inputs)["y"] * frame.SCALE + helper.SHIFT
"""


def wheel(name, version, code, requires):
    content, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{name}.py", f"{code}\nVERSION = {version!r}\n")
        head = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        archive.writestr(
            f"{info}/METADATA", head + "".join(f"Requires-Dist: {r}\n" for r in requires)
        )
        tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        archive.writestr(f"{info}/WHEEL", tags)
        archive.writestr(f"{info}/RECORD", "")
    return content.getvalue()


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("index")
    for name, history in {"frame": FRAME, "helper": HELPER, "other": OTHER}.items():
        package, links = f"crossload_test_{name}", []
        (folder := root / package.replace("_", "-")).mkdir()
        for version, code in history.items():
            requires = ["crossload-test-other>9"] if (name, version) == ("frame", "2.0.3") else []
            file = folder / f"{package}-{version}-py3-none-any.whl"
            file.write_bytes(wheel(package, version, code, requires))
            yanked = ' data-yanked="broken"' * ((name, version) == ("frame", "2.0.2"))
            links.append(f'<a href="{file.name}"{yanked}>{file.name}</a>')
        (folder / "index.html").write_text("\n".join(links))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def between(new_project, index):
    """A project whose `old` and `new` have these versions of frame, helper and other."""

    def between(old, new, code=RECIPE, runtime="local", more=""):
        def environment_entry(name, versions, more=""):
            pins = zip(
                ("frame", "helper", "other"), [*versions.split(), "1.0", "1.0"], strict=False
            )
            packages = ", ".join(f"crossload-test-{package}=={v}" for package, v in pins)
            return f"  {name}: {{python: 3.11, packages: [{packages}, numpy==2.2.6], {more}}}\n"

        head = (
            f"environments:\n{environment_entry('old', old)}{environment_entry('new', new, more)}"
        )
        head += "defaults: {writers: old, readers: new}\n"
        code = code.replace(
            "import frame, helper",
            "import crossload_test_frame as frame, crossload_test_helper as helper",
        )
        project = new_project(runtime, own_locks=True).cases({"a": code}, environments=head)
        project.variables["UV_EXTRA_INDEX_URL"] = index
        return project

    return between


def bisect(project, *flags):
    run = project("bisect", "a/custom/old/new", "--json", *flags)
    found = json.loads(run.stdout)
    package = found["package"] and found["package"].removeprefix("crossload-test-")
    return run, found, (package, found["last_good"], found["first_bad"])


@pytest.mark.thorough_in_docker
def test_it_halves_the_releases_and_says_which_it_stepped_over(between, runtime):
    project = between("1.4", "2.3", runtime=runtime)
    assert project("run").status == 1
    cache = Path(project.variables["CROSSLOAD_CACHE"]) / "environments"
    before = set(cache.glob("*"))
    run, found, boundary = bisect(project)
    assert (run.status, boundary) == (0, ("frame", "2.0.1", "2.0.4"))
    over = {
        t["versions"]["crossload-test-frame"]: t["message"]
        for t in found["tried"]
        if not t["verdict"]
    }
    assert over.keys() == {"2.0.2", "2.0.3"}
    assert (over["2.0.2"], over["2.0.3"][:22]) == ("it is yanked", "it cannot be installed")
    assert "It may be one that was stepped over: 2.0.2, 2.0.3" in found["message"]
    assert 0 < len(re.findall(r"build .*: done", run.stderr)) <= math.ceil(math.log2(12))
    assert set(cache.glob("*")) == before
    assert len(list(project.root.glob("images/*"))) == 2
    assert not bisect(project)[0].started_a_worker


@pytest.mark.thorough
def test_all_shows_a_break_that_comes_and_goes(between):
    run = between("1.2", "2.0.4")("bisect", "a/custom/old/new", "--all")
    verdicts = dict(re.findall(r"frame (\S+) +(match|mismatch)", run.stdout))
    assert [version for version in verdicts if verdicts[version] == "mismatch"] == ["1.3"]
    assert "crossload-test-frame 1.3 is the first to give this mismatch" in run.stdout


@pytest.mark.thorough
def test_it_looks_for_this_kind_of_failure(between):
    _, found, boundary = bisect(between("2.0.1", "3.1"))
    assert boundary == ("frame", "2.3", "3.0")
    assert "2.3 fails too, in another way (mismatch)" in found["message"]
    (other,) = found["other_breaks"]
    assert (other["first_bad"], other["verdict"]) == ("2.0.4", "mismatch")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("earlier", "later", "first_bad", "others"),
    [
        ("refuse('check failed')", "refuse('the format was removed')", "1.6", []),
        ("refuse(\"no 'depth'\")", "refuse(\"no 'width'\")", "2.1", ["1.6"]),
        ("refuse('check failed')", "int('no number')", "2.1", ["1.6"]),
    ],
    ids=["reworded", "another name", "another place"],
)
def test_an_error_in_other_words_is_the_same_break(between, earlier, later, first_bad, others):
    code = f"""
        import frame, helper
        def refuse(why): raise ValueError(why)
        def load(path):
            if frame.VERSION >= "2.1": {later}
            if frame.VERSION >= "1.6": {earlier}
            return sound_load(path)
        """
    _, found, _ = bisect(between("1.4", "2.3", code))
    assert found["first_bad"] == first_bad
    assert [other["first_bad"] for other in found["other_breaks"]] == others


@pytest.mark.thorough
def test_the_first_suspect_is_tried_alone_only_while_no_release_of_it_has_failed(between):
    _, found, boundary = bisect(between("2.0 1.0", "2.3 1.2"))
    assert boundary == ("frame", "2.0.1", "2.0.4")
    assert not any(tried["isolating"] for tried in found["tried"])

    _, found, boundary = bisect(between("1.0 1.0", "2.0.1 1.4"))
    assert boundary == ("helper", "1.2", "1.3")
    searched = [tried["versions"] for tried in found["tried"] if not tried["isolating"]]
    assert sum("crossload-test-frame" in versions for versions in searched) == 1


@pytest.mark.thorough
def test_the_package_to_blame_need_not_be_the_first(between):
    _, found, boundary = bisect(between("1.4 1.0 1.0", "1.6 1.4 2.0"))
    assert boundary == ("helper", "1.2", "1.3")
    # The model never loads it.
    assert not any("crossload-test-other" in tried["versions"] for tried in found["tried"])


@pytest.mark.thorough
def test_a_rollback_is_searched_downwards(between):
    assert bisect(between("1.4 1.4", "1.4 1.0"))[2] == ("helper", "1.3", "1.2")


@pytest.mark.thorough
def test_the_writers_side(between):
    code = """
        import frame, helper
        def save(model, path):
            sound_save(model, path)
            open(path + "/version", "w").write(frame.VERSION)
        def load(path):
            assert open(path + "/version").read() < "1.6" or frame.VERSION >= "1.6"
            return sound_load(path)
        """
    assert bisect(between("2.0", "1.4", code), "--side", "writer")[2] == ("frame", "1.5", "1.6")


@pytest.mark.thorough
def test_a_variable_is_not_blamed_on_a_release(between):
    code = "def infer(model, inputs): return sound_infer(model, inputs)['y'] * (1 + NEW)"
    run, found, boundary = bisect(between("1.4", "1.6", code, more="variables: {ROLE: new}"))
    assert (run.status, boundary) == (3, (None, None, None))
    assert "settings or variables" in found["message"]


def test_where_the_control_failed_there_is_nothing_to_search(between):
    run, found, boundary = bisect(between("1.4", "2.3", "def load(path): 1 / 0"))
    assert (run.status, boundary, found["tried"]) == (3, (None, None, None), [])
    assert "the control failed (load-error)" in found["message"]


@pytest.mark.thorough
def test_upgrade_holds_two_packages_and_passes_a_break_that_came_and_went(between):
    project = between("1.2", "1.2")
    matrix = project.root / "matrix.yaml"
    matrix.write_text(matrix.read_text().replace("numpy==2.2.6", "'numpy>=2.2.6,<2.3'"))
    run = project("upgrade", "--json")
    found = json.loads(run.stdout.replace("crossload-test-", ""))
    assert (run.status, found["verified"]) == (0, True)
    assert found["safe"].items() >= {"frame": "2.0.1", "helper": "1.2", "other": "2.0"}.items()
    held = {entry["package"]: (entry["first_bad"], entry["cells"]) for entry in found["held"]}
    cells = ["a/custom/old/new"]
    assert held == {"frame": ("2.0.4", cells), "helper": ("1.3", cells)}
    assert not project("upgrade").started_a_worker
