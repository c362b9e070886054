"""What `crossload check` makes of its command line, before it builds anything."""

import pytest

from crossload.cli import main
from crossload.commands.specs import parse_spec


@pytest.mark.parametrize(
    ("text", "packages", "python"),
    [
        ("numpy==2.0.2", ["numpy==2.0.2"], None),
        ("numpy == 2.0.2  scipy", ["numpy==2.0.2", "scipy"], None),
        ("numpy>=1,<2,pandas[aws,gcp]==2.2.3", ["numpy>=1,<2", "pandas[aws,gcp]==2.2.3"], None),
        ("python==3.9 numpy, scipy", ["numpy", "scipy"], "3.9"),
    ],
)
def test_specs(text, packages, python):
    spec = parse_spec(text, "--to")
    assert (list(spec.packages), spec.python) == (packages, python)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.txt --to a==1", "absent.txt does not exist."),
        ("notes.txt --from a==1 --to a==2", "notes.txt is not in a format that crossload knows."),
        ("model.txt --to a==1", "model.txt does not record which version wrote it."),
        ("model.txt --from 1.2 --to a==1", "--from: `1.2` is not a package or a file."),
        ("model.txt --from a=1 --to a==1", "--from: `a=1` is not a package or a file."),
        ("model.txt --from sklearn==1 --to a==1", "--from: sklearn is installed as scikit-learn"),
        ("model.txt --from old.txt --to a==1", "--from old.txt: there is no such file."),
        ("model.txt --expected model.txt --to a==1", "--expected needs --inputs"),
        ("model.txt --from a==1 --to a==2 --format onx", "unknown format `onx`. Did you mean"),
        ("model.txt --from a==1 --to a==2 --tags serve", "`tags` means nothing to a model in"),
        ("model.txt --from a==1 --to a==2 --inputs ragged.csv", "ragged.csv:3: this row has 3"),
        ("notes.txt --from a==1 --to a==2 --serve app.predict", "`serve` takes MODULE:FUNCTION"),
        ("notes.txt --from a==1 --to a==2 --serve a:b --call c", "a case with `serve` takes no"),
        ("model.safetensors --from a==1 --to a==2", "model.safetensors holds only weights."),
        ("adapter --from a==1 --to a==2", "the base model of adapter, `/gone/base`, is not there."),
        ("net.xml --from a==1 --to a==2", "net.xml needs net.bin, which does not exist."),
        ("hf://owner/name --to a==2", "hf://owner/name records only what its publisher ran."),
        ("https://example.org/a.onnx --to a==1", "A URL needs its hash"),
    ],
)
def test_mistakes(project, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(project.root)
    project.write("model.txt", "tree\n")
    project.write("notes.txt", "notes\n")
    project.write("model.safetensors", '\2\0\0\0\0\0\0\0{"')
    project.write("adapter/adapter_config.json", '{"base_model_name_or_path": "/gone/base"}')
    project.write("net.xml", '<net name="a" version="11"><layers>')
    project.write("ragged.csv", "a,b\n1,2\n3,4,5\n6,7\n")
    assert main(["check", *arguments.split()]) == 2
    assert capsys.readouterr().err.startswith(cause)


def test_init_overwrites_nothing(project, capsys):
    project.write("matrix.yaml", "mine")
    assert main(["init", str(project.root)]) == 2
    assert "matrix.yaml exists already" in capsys.readouterr().err
    assert [path.read_text() for path in project.root.iterdir()] == ["mine"]
