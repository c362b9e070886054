"""`model:` in matrix.yaml, and what the host makes of a file without loading it."""

import gzip
import json
import pickle

import numpy as np
import pytest

from crossload import config
from crossload.cli import main
from crossload.project.resolve import resolve
from crossload.sources.models.provenance import read_provenance
from crossload.sources.models.recognise import recognise
from crossload.util.errors import UnreadableError, UsageError
from crossload.util.progress import Progress


class Opens:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w"), {"_sklearn_version": "1.2.2"}


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_version_is_read_without_unpickling(tmp_path, protocol, pack):
    (tmp_path / "model").write_bytes(pack(pickle.dumps(Opens(tmp_path / "ran"), protocol)))
    model = recognise(tmp_path / "model")
    assert model.format == ("pickle" if pack is bytes else "joblib")
    assert read_provenance(model).requested[0] == "scikit-learn==1.2.2"
    assert not (tmp_path / "ran").exists()


def test_a_name_does_not_decide_the_format(project):
    assert recognise(project.write("model.onnx", "tree\nversion=v3\n")).format == "lightgbm"
    with pytest.raises(UnreadableError, match="not in a format that crossload knows"):
        recognise(project.write("model.pt", "<html>"))
    assert recognise(project.root / "model.pt", "torchscript").format == "torchscript"


def test_a_glob_makes_a_case_of_each_model(project, model_cases):
    for name in ("churn", "fraud v2"):
        project.write(f"models/{name}.txt", "tree\n")
        project.write(f"samples/{name}.csv", "a\n1\n")
    project.write("models/.gitkeep", "")
    cases = model_cases("model: models/*, inputs: 'samples/{name}.csv', expected: 'g/{name}.npz'")
    assert [case.name for case in cases] == ["a-churn", "a-fraud_v2"]
    assert cases[1].inputs[""].source.origin == project.root / "samples" / "fraud v2.csv"
    assert cases[1].expected.origin == project.root / "g" / "fraud v2.npz"


def test_what_is_kept_beside_the_models_stops_nothing(project, model_cases):
    others = ["README.md", "churn.txt.dvc", "docs/card.pdf", "metrics.json", "notes.txt"]
    for name in others:
        project.write(f"models/{name}", "{}")
    project.write("models/churn.txt", "tree\n")
    (case,) = model_cases("model: models/*")
    assert [path.name for path in case.passed_over] == [name.split("/")[0] for name in others]


def test_names_in_any_script_give_distinct_cases(project, model_cases):
    for name in ("отток", "скоринг", "模型", "plain"):
        project.write(f"models/{name}.txt", "tree\n")
    names = {case.name for case in model_cases("model: models/*")}
    assert (len(names), "a-plain" in names) == (4, True)


def test_a_case_that_is_not_selected_is_not_fetched(project, model_cases, capsys):
    project.write("churn.txt", "tree\n")
    project.write("large.txt", f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}")
    remote = f"{{url: 'http://127.0.0.1:1/a.onnx', sha256: {'a' * 64}}}"
    model_cases(f"model: churn.txt}}\n  b: {{model: large.txt}}\n  c: {{model: {remote}")
    assert main(["plan"]) == 2
    for selection in (["--case", "a"], ["--cell", "a/*"]):
        assert main(["plan", "--json", *selection]) == 0
        assert [cell["case"] for cell in json.loads(capsys.readouterr().out)["cells"]] == ["a"]


def test_a_case_that_carries_an_error_has_no_answer(project, model_cases, capsys):
    model_cases("model: absent.onnx, error: Its file is gone.")
    assert main(["run", "--runtime", "local"]) == 3
    assert "write-error  a/custom/e/e\n  Its file is gone." in capsys.readouterr().out


def test_a_model_of_several_files_is_one_case(project, model_cases):
    for name in ("net.meta", "net.index", "net.data-00000-of-00001", "b.pdmodel", "b.pdiparams"):
        project.write(f"models/{name}", "x")
    assert [case.name for case in model_cases("model: models/*")] == ["a-b", "a-net"]


def test_a_glob_over_folders(project, model_cases):
    for name in ("eu", "us"):
        project.write(f"models/{name}/model.txt", "tree\n")
    assert [case.name for case in model_cases("model: models/*/model.txt")] == ["a-eu", "a-us"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("model: absent.pkl", "absent.pkl does not exist"),
        ("model: absent/*", r"absent/\* matches no file"),
        ("model: 'https://example.org/a.onnx'", "a URL needs its hash"),
        ("model: {url: 'https://example.org/a.onnx', sha256: abc}", "64 hexadecimal digits"),
        ("model: model.txt, format: onx", "Did you mean `onnx`"),
        ("model: model.txt, input: x.npy", "Did you mean `inputs`"),
        ("recipe: net.py, inputs: x.npy", "`inputs` is for a case with `model:`"),
        ("recipe: net.py, formats: tflite", "cannot save it"),
    ],
)
def test_mistakes(project, model_cases, settings, cause):
    project.write("model.txt", "tree\n")
    project.write("net.py", "")
    np.save(project.root / "x.npy", [1])
    with pytest.raises(UsageError, match=f"matrix.yaml:4: .*{cause}"):
        model_cases(settings)


def test_a_timm_folder_is_its_weights_to_a_case_that_makes_the_model_itself(project):
    project.write("net/config.json", '{"architecture": "resnet18", "pretrained_cfg": {}}')
    folder = project.write("net/model.safetensors", '\2\0\0\0\0\0\0\0{"').parent
    assert recognise(folder).format == "timm"
    for model in (recognise(folder, has_skeleton=True), recognise(folder, "safetensors")):
        assert (model.format, model.path.name) == ("safetensors", "model.safetensors")


def test_a_tokenizer_is_the_model_only_where_it_is_alone(project):
    folder = project.write("text/tokenizer.json", "{}").parent
    assert recognise(folder).format == "tokenizer"
    project.write("text/model.txt", "tree\n")
    assert recognise(folder).format == "lightgbm"


def test_the_lock_of_a_hub_case_with_lines_of_text_does_not_depend_on_the_selection(project):
    project.write("texts.txt", "one line\nanother\n")
    case = "{model: 'hf://owner/name', inputs: texts.txt, writers: e, readers: e}"
    file = project.write(
        "matrix.yaml", f"environments: {{e: {{packages: numpy}}}}\ncases: {{a: {case}}}"
    )
    matrix = resolve(config.load(file), Progress(), lambda case: False, "linux-64")
    assert matrix.environments[0].companions == ()
