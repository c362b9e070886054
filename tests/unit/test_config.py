from datetime import date

import pytest
from packaging.version import Version

from crossload import config
from crossload.util.errors import UsageError

MATRIX = """\
environments:
  tensorflow:
    versions: [2.9.1, 2.10]
  production:
    python: 3.10
    packages: ["scikit-learn==1.2.2", "numpy>=1,<2"]
defaults: {timeout: 30, seed: 7}
cases:
  lenet:
    recipe: lenet.py
    formats: [keras, saved-model]
    writers: tensorflow
    readers: [tensorflow, "prod*"]
    tolerance: {rtol: 1e-5, outputs: {y: {atol: 1e-4}}}
known:
  - cells: "lenet/keras/*"
    verdict: load-error
    reason: Café.
    until: 2027-06-30
"""


@pytest.fixture
def load(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.write("lenet.py", "")

    def load(text):
        data = text if isinstance(text, bytes) else text.encode()
        (project.root / "matrix.yaml").write_bytes(data)
        return config.load(project.root / "matrix.yaml")

    return load


@pytest.mark.parametrize(
    "saved",
    [
        MATRIX,
        MATRIX.replace("\n", "\r\n"),
        MATRIX.encode("utf-8-sig"),
        MATRIX.encode("utf-16"),
        "---\n" + MATRIX.replace("\n", "  \n\n"),
    ],
    ids=["plain", "crlf", "bom", "utf-16", "airy"],
)
def test_scalars_are_read_as_written_however_the_file_was_saved(load, saved):
    matrix = load(saved)
    names = ["tensorflow-2.9.1", "tensorflow-2.10", "production"]
    assert [environment.name for environment in matrix.environments] == names
    assert matrix.environments[2].python == "3.10"
    (case,) = matrix.cases
    assert [environment.name for environment in case.readers] == names
    assert (case.timeout, case.seed, case.formats) == (30, 7, ("keras", "saved-model"))
    assert (case.tolerance.rtol, case.tolerance.outputs["y"].atol) == (1e-5, 1e-4)
    assert (matrix.known[0].reason, matrix.known[0].until) == ("Café.", date(2027, 6, 30))


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("tolerance:", "tolerence:", 14, "unknown key `tolerence`. Did you mean `tolerance`?"),
        ("defaults:", "default:", 7, "Did you mean `defaults`?"),
        ("    formats:", "    recipe: lenet.py\n    formats:", 11, "duplicate key `recipe`"),
        ("writers: tensorflow", "writers: tensorflw", 12, "Did you mean `tensorflow`?"),
        ("writers: tensorflow", "writers: []", 12, "`writers` is empty"),
        ("    writers: tensorflow\n", "", 10, "needs `writers:`"),
        ("saved-model", "savedmodel", 11, "Did you mean `saved-model`?"),
        ("load-error", "match", 17, "unknown failure `match`"),
        ("lenet.py", "lent.py", 10, "lent.py does not exist"),
        ("lenet.py", "cases\\lenet.py", 10, "Write paths with `/`"),
        ('"numpy>=1,<2"', "numpy>=1,<2", 6, "quote a requirement that holds a comma"),
        ("scikit-learn==", "scikit-learn=", 6, "is not a requirement"),
        ('"prod*"', "*tion", 13, "must be quoted"),
        ("2.9.1,", "latest,", 3, "`latest` is not a version"),
        ("2.9.1,", "2.10,", 2, "two environments are named tensorflow-2.10"),
        ("python: 3.10", "python: 2.7", 5, "3.6 or later"),
        ("  lenet:", "  le/net:", 9, "not a valid name"),
        ("  lenet:", "  ..:", 9, "not a valid name"),
        ("rtol: 1e-5", "rtol: nan", 14, "must be finite"),
        ("rtol: 1e-5", "rtol: -1", 14, "not negative"),
        ("rtol: 1e-5", "rtol: 0,5", 14, "with a point, not a comma"),
        ("timeout: 30", "timeout: 5m", 7, "must be a number"),
        ("2027-06-30", "06/07/2027", 19, "YYYY-MM-DD"),
        ("writers: ", "writers:\N{NO-BREAK SPACE}", 12, "no-break space"),
        ("recipe: ", "recipe:\N{NO-BREAK SPACE}", 10, "no-break space"),
        ("    recipe", "\trecipe", 10, "tab"),
    ],
)
def test_an_error_names_its_line_and_cause(load, old, new, line, said):
    assert old in MATRIX
    with pytest.raises(UsageError) as raised:
        load(MATRIX.replace(old, new, 1))
    assert str(raised.value).startswith(f"matrix.yaml:{line}: ")
    assert said in str(raised.value)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        (MATRIX.encode("cp1252"), "not UTF-8"),
        (BOMB, "once aliases are expanded"),
        ("a: &a {<<: *a}", "once aliases are expanded"),
        ("[" * 5000, "nested"),
        ("#" * (2 << 20), "limit of 1 MiB"),
    ],
    ids=["empty", "cp1252", "bomb", "cycle", "deep", "huge"],
)
def test_files_that_are_refused_whole(load, text, said):
    with pytest.raises(UsageError, match=said):
        load(text)


@pytest.mark.parametrize("name", ["random", "xgboost"])
def test_a_recipe_cannot_take_a_modules_name(load, project, name):
    project.write(f"{name}.py", "")
    with pytest.raises(UsageError, match="Rename the recipe"):
        load(MATRIX.replace("lenet.py", f"{name}.py"))


def test_merge_keys_and_defaults_yield_to_a_cases_own(load):
    text = MATRIX.replace("  lenet:", "  lenet: &lenet").replace(
        "known:", "  other: {<<: *lenet, formats: keras-h5, seed: 1}\nknown:"
    )
    other = load(text).cases[1]
    assert (other.formats, other.seed, other.timeout) == (("keras-h5",), 1, 30)


def _environment(load, stanza):
    cases = "cases: {a: {recipe: lenet.py, writers: '*', readers: '*'}}"
    return load(f"environments: {{{stanza}}}\n{cases}").environments[0]


def test_the_catalogue_supplies_python_and_companion_pins(load):
    environment = _environment(load, "mxnet: {versions: 1.9.1}")
    assert (environment.python, environment.packages) == ("3.11", ("mxnet==1.9.1", "numpy<1.24"))
    assert "libgomp" in environment.conda
    assert _environment(load, "mxnet: {versions: 1.5.1}").python == "3.6"
    assert _environment(load, "torch: {versions: 2.6.0}").conda == ("pytorch=2.6.0=cpu*",)


def test_a_users_pin_replaces_the_catalogues(load):
    stanza = "tensorflow: {versions: 2.18.1, python: 3.10, packages: keras==3.8.0}"
    environment = _environment(load, stanza)
    assert environment.python == "3.10"
    assert environment.packages == ("tensorflow==2.18.1", "keras==3.8.0")
    environment = _environment(load, "torch: {versions: 2.1.2, conda: numpy=2}")
    assert [spec for spec in environment.conda if "numpy" in spec] == ["numpy=2"]


def test_a_family_outside_the_catalogue_is_a_plain_package(load):
    assert _environment(load, "scipy: {versions: 1.11.4}").packages == ("scipy==1.11.4",)


@pytest.mark.parametrize(
    ("spec", "version"),
    [
        ("pytorch=2.6.0=cpu*", "2.6.0"),
        ("pytorch ==2.6.0 cpu*", "2.6.0"),
        ("pytorch 2.6.*", "2.6"),
        ("pytorch>=2", None),
        ("pytorch", None),
    ],
)
def test_conda_specs_declare_their_project(load, spec, version):
    environment = _environment(load, f"a: {{conda: '{spec}'}}")
    assert environment.declared == {"torch": version and Version(version)}


def test_a_requirements_file_declares_its_pins_but_not_its_constraints(load, project):
    project.write("deps/base.txt", "xgboost-cpu[pandas]==2.1.1 \\\n  --hash=sha256:00  # why\n")
    project.write("deps/limits.txt", "torch==2.0.0\n")
    text = "# pins\r\n-r deps/base.txt\r\n-c deps/limits.txt\r\nscipy\r\n"
    (project.root / "requirements.txt").write_bytes(text.encode("utf-8-sig"))
    environment = _environment(load, "a: {requirements: requirements.txt}")
    assert environment.declared == {"xgboost": Version("2.1.1"), "scipy": None}


def test_an_empty_requirements_file_is_not_taken_for_an_environment(load, project):
    project.write("requirements.txt", "# exported\n")
    with pytest.raises(UsageError, match=r"requirements\.txt lists no package"):
        _environment(load, "a: {requirements: requirements.txt}")
