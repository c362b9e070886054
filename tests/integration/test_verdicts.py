"""crossload can fail: each fault gets its verdict and exit status, from Python 3.6 to 3.11."""

from xml.etree import ElementTree

import pytest

from support import in_new_infer, in_new_load, processes_with

PARTIAL = """
def load(path):
    model = {start}()
    model["head"] = sound_load(path)["head"]
    return model
"""
CACHED_IN_MEMORY = """
def load(path):
    try:
        return sound_load(path)
    except IOError:
        return build()
"""
RESUME = """
def resume(model, inputs):
    return {"loss": [1.5, 0.75 + NEW]}
"""
ESCAPING_CHILD = "subprocess.Popen(['sleep', '987651'], start_new_session=True)"
LYING_HEADER = "np.save = lambda path, *a, **k: open(path, 'wb').write(b'\\x93NUMPY\\x01\\x00')"
PICKLES = "np.save = lambda path, values, save=np.save, **_: save(path, values.astype(object))"
LINKS = "np.save = lambda path, *a, **k: os.symlink('/etc/passwd', path)"
SPARSE = "np.save = lambda path, *a, **k: open(path, 'wb').truncate(1 << 40)"

# name: (recipe code, verdict of old -> new, part of its message)
CASES = {
    "sound": ("", "match", ""),
    "weight": (
        in_new_load("model['head'][1, 2] += 1e-3"),
        "mismatch",
        "y, float32 (8, 4): 8 of 32",
    ),
    "sign": (in_new_infer("out['y'][3, 1] *= -1"), "mismatch", "worst at [3, 1]"),
    "missing": (in_new_infer("del out['hidden']"), "mismatch", "missing output: hidden"),
    "nothing": (in_new_infer("out.clear()"), "mismatch", "missing outputs: hidden, y"),
    "extra": (in_new_infer("out['z'] = out['y']"), "mismatch", "unexpected output: z"),
    "nan": (in_new_infer("out['y'][0, 0] = np.nan"), "mismatch", "got nan"),
    "infinity": (in_new_infer("out['y'][0, 0] = np.inf"), "mismatch", "got inf"),
    "dtype": (in_new_infer("out['y'] = out['y'].astype('f8')"), "mismatch", "another dtype"),
    "shape": (in_new_infer("out['y'] = out['y'][None]"), "mismatch", "another shape"),
    "partial": (PARTIAL.format(start="skeleton"), "mismatch", "hidden, float32"),
    "partial-build": (PARTIAL.format(start="build"), "mismatch", "hidden, float32"),
    "resume": (RESUME, "mismatch", "resume.loss"),
    "load-raises": (in_new_load("raise KeyError('w')"), "load-error", "KeyError: 'w'"),
    "import-raises": ("if NEW:\n    import gone", "load-error", "No module named 'gone'"),
    "infer-raises": (in_new_infer("1 / 0"), "infer-error", "ZeroDivisionError"),
    "object": (in_new_infer("out['y'] = object()"), "infer-error", "'y' is object"),
    "lying-header": (in_new_infer(LYING_HEADER), "infer-error", "Cannot read hidden"),
    "pickle": (in_new_infer(PICKLES), "infer-error", "pickles, records and raw bytes are not read"),
    "output-link": (in_new_infer(LINKS), "infer-error", "0.npy is a link"),
    "terabyte": (in_new_infer(SPARSE), "infer-error", "over the limit of 64 GiB"),
    "segfault": (
        in_new_infer("import ctypes; ctypes.string_at(0)"),
        "crash",
        "SIGSEGV during infer",
    ),
    "exit": (in_new_load("os._exit(0)"), "crash", "exited with status 0 during load"),
    "sys-exit": (in_new_load("sys.exit(4)"), "crash", "exited with status 4"),
    "parricide": (
        in_new_load("os.kill(os.getppid(), 9)", "while True: pass"),
        "crash",
        "worker died",
    ),
    "hang": (
        in_new_infer("import subprocess", ESCAPING_CHILD, "while True: pass"),
        "timeout",
        "overran its 3 s during infer",
    ),
    "daemon": (in_new_load("import subprocess", ESCAPING_CHILD), "match", ""),
    "fork": (in_new_load("os.fork()"), "match", ""),
    "streams": (in_new_load("assert not sys.stdin.read()", "os.closerange(0, 99)"), "match", ""),
    "noisy": (
        in_new_load("for _ in range(2048): os.write(1, b'\\xff\\0' * (1 << 19))"),
        "match",
        "",
    ),
    "chdir": (in_new_load("open('here', 'w').close()", "os.chdir('/')"), "match", ""),
    "mutates-inputs": (
        "def infer(model, inputs):\n    inputs['x'] += 1\n    return sound_infer(model, inputs)",
        "match",
        "",
    ),
    "weak": ("def infer(model, inputs):\n    return np.zeros(4)", "match", "weak"),
    "build-raises": ("def build():\n    raise OSError('no data')", "write-error", "build raised"),
    "save-dies": ("def save(model, path):\n    os.abort()", "write-error", "SIGABRT during save"),
    "no-save": ("del save", "write-error", "must define save()"),
    "save-links": (
        "def save(model, path):\n    os.symlink('/etc', os.path.join(path, 'model.npz'))",
        "write-error",
        "is a link",
    ),
    "empty": ("def infer(model, inputs):\n    return np.ones(0)", "write-error", "no elements"),
    "all-nan": ("def infer(model, inputs):\n    return [np.nan]", "write-error", "only NaN"),
    "ignores-files": ("def load(path):\n    return build()", "write-error", "empty folder"),
    "falls-back": (CACHED_IN_MEMORY, "write-error", "empty folder"),
}
STATUS = {"match": 0, "write-error": 3}


@pytest.fixture(scope="module")
def faults(new_project, runtime):
    project = new_project(runtime)
    project.cases({name: case[0] for name, case in CASES.items()}, {"hang": "timeout: 3"})
    run = project("run")
    return project, run, (project.root / "artifacts/reports/junit.xml").read_bytes()


@pytest.mark.parametrize("name", CASES)
def test_verdict_and_exit_status(faults, name):
    project, run, _ = faults
    _, verdict, message = CASES[name]
    cell = run.cells[f"{name}/custom/old/new"]
    assert (cell["verdict"], cell["weak"]) == (verdict, name == "weak"), cell["message"]
    assert message in cell["message"]
    control = None if verdict == "write-error" else "mismatch" if "partial" in name else "match"
    assert cell["control"] == control
    assert project("report", "--case", name).status == STATUS.get(verdict, 1)


def test_every_cell_is_reported_and_nothing_is_left_running(faults):
    project, run, junit = faults
    assert (run.status, len(run.cells)) == (1, 2 * len(CASES))
    assert len(list(ElementTree.fromstring(junit).iter("testcase"))) == len(run.cells)
    assert not processes_with("987651", "crossload_worker")
    assert not [path for path in (project.root / "artifacts/.scratch").iterdir() if path.is_dir()]


def test_a_tampered_artifact_is_a_write_error_though_its_reads_are_cached(new_project, runtime):
    project = new_project(runtime).cases({"a": ""})
    assert project("run").status == 0
    (model,) = project.root.glob("artifacts/models/a/custom/old/*/model/model.npz")
    model.write_bytes(model.read_bytes()[:-1] + b"!")
    run = project("run")
    assert (run.status, set(run.verdicts.values())) == (3, {"write-error"})
    assert "model/model.npz does not have its recorded hash" in run.stdout
    assert not run.started_a_worker


def test_a_save_that_dies_costs_its_own_format_alone(new_project):
    # numpy's arrays cannot be saved as ONNX, so one format raises and one dies.
    recipe = """
        def build():
            print("trained")
            return type("Model", (dict,), {"SerializeToString": os.abort})(sound_build())
        """
    project = new_project().cases({"a": recipe}, {"a": "formats: [onnx, keras-weights, custom]"})
    run = project("run", "--reader", "new")
    assert run.verdicts == {
        "a/onnx/old/new": "write-error",
        "a/keras-weights/old/new": "write-error",
        "a/custom/old/new": "match",
    }
    assert "SIGABRT during save onnx" in run.cells["a/onnx/old/new"]["message"]
    assert run.stderr.count("write a in old") == 2
