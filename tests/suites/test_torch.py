"""A slice of the PyTorch suite across real releases, against a script that knows no crossload."""

import json

import pytest

from support import run_plainly


def release(version):
    return {"python": "3.10", "conda": [f"pytorch={version}=cpu*", "numpy=1.26.4"]}


OLD, NEW = release("2.5.1"), release("2.6.0")
SLICE = [
    "AdaptiveLogSoftmaxWithLoss-method-log_prob",
    "Conv2d-padding_mode-reflect",
    "CrossEntropyLoss",
    "LSTM-bidirectional-True",
    "LazyLinear",
    "ModuleList",
    "TransformerEncoder",
    "lr_scheduler.OneCycleLR",
    "optim.Adam-amsgrad-True",
    "optim.AdamW",
]
# The first run saves. Each later one says which files it can use.
PLAIN = """
import json, os, torch

torch.manual_seed(0)
conv, x = torch.nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect"), torch.randn(3, 4, 6, 6)

def step(optimizer):
    optimizer.zero_grad()
    conv(x).square().mean().backward()
    optimizer.step()
    return conv(x).detach()

def resume():
    optimizer, saved = torch.optim.AdamW(conv.parameters(), 0.01), torch.load("checkpoint.pt")
    conv.load_state_dict(saved["net"])
    optimizer.load_state_dict(saved["optimizer"])
    return step(optimizer)

if not os.path.exists("expected.pt"):
    torch.save(conv, "module.pt")
    torch.jit.script(conv).save("script.pt")
    torch.export.save(torch.export.export(conv, (x,)), "program.pt2")
    before = conv(x).detach()
    optimizer = torch.optim.AdamW(conv.parameters(), 0.01, weight_decay=0.1)
    step(optimizer)
    torch.save({"net": conv.state_dict(), "optimizer": optimizer.state_dict()}, "checkpoint.pt")
    torch.save((x, before, step(optimizer)), "expected.pt")
x, before, after = torch.load("expected.pt")
ways = {
    "torch-module": (lambda: torch.load("module.pt", weights_only=False)(x), before),
    "torchscript": (lambda: torch.jit.load("script.pt")(x), before),
    "torch-export": (lambda: torch.export.load("program.pt2").module()(x), before),
    "custom": (resume, after),
}
verdicts = {}
for name, (run, expected) in ways.items():
    try:
        verdicts[name] = "match" if torch.allclose(run(), expected, 1e-5, 1e-5) else "mismatch"
    except Exception:
        verdicts[name] = "error"
print(json.dumps(verdicts))
"""


def write_matrix(project, **settings):
    case = {"suite": "torch", "writers": "old", "readers": "new", **settings}
    matrix = {"environments": {"old": OLD, "new": NEW}, "cases": {"all": case}}
    project.write("matrix.yaml", json.dumps(matrix))


@pytest.fixture(scope="module")
def project(large_project):
    return large_project()


@pytest.fixture(scope="module")
def run(project):
    write_matrix(project, include=SLICE)
    return project("run")


def test_each_member_matches_in_its_own_release(run):
    controls = [cell for cell in run.cells.values() if cell["reader"] == "old"]
    missed = {(c["member"]["name"], c["format"]) for c in controls if c["verdict"] != "match"}
    assert {name for name, _ in missed} == {"ModuleList"}, missed
    assert not any(cell["weak"] for cell in controls)
    assert "no forward" in run.cells["all-ModuleList/torch-module/old/new"]["message"]


def test_state_dicts_survive_the_upgrade(run):
    moved = {v for name, v in run.verdicts.items() if name.endswith("/torch-state-dict/old/new")}
    assert moved == {"match", "skipped"}


def test_verdicts_are_those_of_a_plain_script(run, large_project):
    plain = large_project()
    plain.write("plain.py", PLAIN)
    assert set(json.loads(run_plainly(plain, "plain.py", OLD)).values()) == {"match"}
    for name, truth in json.loads(run_plainly(plain, "plain.py", NEW)).items():
        member = "optim.AdamW" if name == "custom" else "Conv2d-padding_mode-reflect"
        assert run.verdicts[f"all-{member}/{name}/old/new"].endswith(truth), name


@pytest.mark.thorough
def test_nine_in_ten_public_modules_are_covered(large_project):
    project = large_project()
    project.write(
        "public.py",
        """
        from torch import nn
        print(*(n for n, c in vars(nn).items() if isinstance(c, type) and issubclass(c, nn.Module)))
        """,
    )
    public = set(run_plainly(project, "public.py", OLD).split())
    write_matrix(project, readers="old", formats="torch-module", exclude="*-*")
    cells = project("run").cells.values()
    assert {cell["member"]["subject"] for cell in cells} == public
    assert sum(cell["verdict"] == "match" for cell in cells) >= 0.9 * len(public)
