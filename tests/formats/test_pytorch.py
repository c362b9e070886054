import pytest


@pytest.fixture(scope="module")
def saved(save):
    old, new = (["torch==" + version, "safetensors==0.4.5"] for version in ("1.13.1", "2.6.0"))
    return save("pytorch.py", old, new)


def test_torchscript(saved):
    assert set(saved.matches("graph-*").values()) == {"torchscript"}
    saved.matches_with_no_inputs("graph-[st]*")


def test_inputs_go_by_name_and_not_by_their_order_in_the_file(saved):
    assert saved.matches("pair.pt") == {"a": "torchscript"}


def test_formats_that_need_the_users_class(saved):
    assert (
        saved.matches("own-*", code="train.py")
        == {
            "own-module": "torch-module",
            "own-old-module": "torch-module",
            "own-weights": "torch-state-dict",
            "own-old-weights": "torch-state-dict",
            "own-checkpoint": "torch-state-dict",
            "own-safe": "safetensors",
        }
        | {}
    )
    saved.matches_with_no_inputs("own-*", code="train.py")


def test_what_is_missing_is_named(saved):
    run = saved.run(
        module={"model": "models/own-module.pt"},
        partial={"model": "models/partial.safetensors", "code": "train.py"},
    )
    messages = {cell["case"]: cell["message"] for cell in run.cells.values()}
    assert set(run.verdicts.values()) == {"write-error"}
    assert "'Net'" in messages["module"]
    assert "give its file or folder with --code" in run.stdout
    assert "head.weight" in messages["partial"]


def test_safetensors_is_installed_unasked(saved):
    arguments = "--from=torch==1.13.1", "--to=torch==2.6.0", "--code=train.py"
    run = saved.project("check", "models/own-safe.safetensors", *arguments)
    assert run.status == 0, run


def test_torch_export(save):
    old, new = (["torch==" + version, "safetensors"] for version in ("2.9.1", "2.14.1"))
    saved = save("pytorch.py", old, new)
    assert saved.matches("exported.pt2") == {"a": "torch-export"}
    saved.matches_with_no_inputs("exported.pt2")
    assert saved.recorded("exported.pt2") == ["torch==2.9.1"]


def test_safetensors_from_a_recipe(saved):
    recipe = """\
        import torch
        skeleton = build = lambda: torch.nn.Linear(3, 2)
        inputs = lambda: {"x": torch.rand(4, 3)}
        """
    saved.saves_from_a_recipe(recipe, "safetensors")
