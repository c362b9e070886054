"""The rules for compile caches, against a small cache that speaks as MindSpore's does.

tests/caches holds the real ones to the same rules.
"""

import pytest

CACHE = """
import hashlib

HIT = "Use the compilation cache and execute the backend actions only."
MISS = "Check the consistency of dependency files hash failed."


def key(model, x):
    return [sys.argv[0].rpartition("/")[2], x.shape, os.environ.get("SCALE")]


def compiled(model, x):
    graph = [len(x), os.environ.get("SCALE", 1)]
    if os.environ.get("MS_COMPILER_CACHE_ENABLE") == "1":
        folder = os.environ["MS_COMPILER_CACHE_PATH"] + "/rank_0/graph_cache"
        digest = hashlib.sha1(repr(key(model, x)).encode()).hexdigest()
        path = folder + "/compile_cache_" + digest + ".mindir"
        if os.path.exists(path) and open(path).read().endswith("]"):
            print(HIT)
            return eval(open(path).read())
        print(MISS)
        os.makedirs(folder, exist_ok=True)
        open(path, "w").write(repr(graph))
    return graph


def infer(model, inputs):
    rows, scale = compiled(model, inputs["x"])
    return sound_infer(model, inputs)["y"][:rows] * float(scale)
"""
ALL = (
    "cache: [warm, loaded-weights, moved-cwd, new-weights, new-shape, truncated, "
    "new-constant: {variables: {SCALE: 3}}, other-model: {recipe: case_other.py}, "
    "two-models: {recipe: case_other.py}, swapped-models: {recipe: case_other.py}]"
)
OTHER = CACHE + "def inputs(): return {'x': np.arange(48.0).reshape(12, 4)}"


def verdicts(run, case):
    cells = (cell for cell in run.cells.values() if cell["case"] == case)
    return {c["format"].removeprefix("cache."): c["verdict"] for c in cells if c["reader"] == "old"}


@pytest.mark.thorough_in_docker
def test_a_sound_cache_passes_every_scenario_in_each_runtime(new_project, runtime):
    project = new_project(runtime).cases({"a": CACHE, "other": OTHER}, {"a": ALL})
    run = project("run", "--case", "a")
    assert (run.status, len(run.cells), set(run.verdicts.values())) == (0, 11, {"match"})
    use = run.cells["a/cache.warm/old/old"]["cache"]
    assert [(r[0]["hits"], r[0]["misses"]) for r in (use["cold"], use["warm"])] == [(0, 1), (1, 0)]
    assert use["saved_seconds"] == round(use["cold"][0]["seconds"] - use["warm"][0]["seconds"], 3)
    assert run.cells["a/cache.truncated/old/old"]["cache"]["saved_seconds"] is None
    assert not project("run", "--case", "a").started_a_worker


def test_the_stages_can_run_apart(new_project):
    project = new_project().cases({"a": CACHE}, {"a": "cache: [warm, loaded-weights]"})
    assert "Run `crossload write`" in project("read").stdout
    assert [project(stage).status for stage in ("write", "read", "report")] == [0, 0, 0]


def test_a_cache_whose_key_is_too_short_is_caught_in_each_way(new_project):
    short = "\ndef key(model, x): return 0\n"
    project = new_project().cases({"a": CACHE + short, "other": OTHER + short}, {"a": ALL})
    run = project("run", "--case", "a")
    assert {name: v for name, v in verdicts(run, "a").items() if v != "match"} == {
        "new-shape": "mismatch",
        "new-constant": "mismatch",
        "other-model": "cache-error",
        "two-models": "mismatch",
        "swapped-models": "mismatch",
    }
    assert run.cells["a/cache.new-constant/old/old"]["message"].startswith("a stale hit")

    # The waiver's message is about the cell, and names none of its outputs.
    known = "known: [{cells: a/*, verdict: mismatch, message: a stale hit, reason: A short key.}]"
    project.write("matrix.yaml", (project.root / "matrix.yaml").read_text() + known)
    cells = project("run", "--case", "a").cells.values()
    assert [cell["waived"] for cell in cells if cell["verdict"] == "mismatch"] == [True] * 4


FAULTS = {
    "never-hits": ("def key(model, x): return os.urandom(8)", "cache-error", "should have hit"),
    "silent": ("HIT = MISS = ''", "cache-error", "the cold run gave no evidence"),
    "always-hits": ("MISS = HIT", "cache-error", "the cold run hit, on an empty folder"),
    "crashes-warm": (
        "def eval(text): os.abort()",
        "crash",
        "in the warm run: the process was killed by SIGABRT during infer",
    ),
    "raises-warm": ("def eval(text): 1 / 0", "infer-error", "in the warm run: ZeroDivisionError"),
    "never-works": ("def build(): 1 / 0", "write-error", "it fails with no cache"),
    "random": (
        "def build(): return {n: np.random.RandomState().rand(4, 4) for n in ('frozen', 'head')}",
        "mismatch",
        "differs from a run with no cache",
    ),
}


@pytest.fixture(scope="module")
def faulty(new_project):
    recipes = {name: f"{CACHE}\n{code}" for name, (code, _, _) in FAULTS.items()}
    settings = dict.fromkeys(FAULTS, "cache: true, readers: old")
    settings["idle"] = "cache: {new-constant: {variables: {UNUSED: 3}}}, readers: old"
    return new_project().cases(recipes | {"idle": CACHE}, settings)("run")


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gets_its_verdict(faulty, name):
    cell = faulty.cells[f"{name}/cache.warm/old/old"]
    assert cell["verdict"] == FAULTS[name][1]
    assert FAULTS[name][2] in cell["message"]


def test_a_change_that_changes_nothing_proves_nothing(faulty):
    cell = faulty.cells["idle/cache.new-constant/old/old"]
    assert (cell["verdict"], "makes no difference" in cell["message"]) == ("write-error", True)
