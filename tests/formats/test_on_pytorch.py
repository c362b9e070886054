"""Lightning and timm."""

import pytest

TORCH = ["torch==2.6.0", "torchvision==0.21.0"]


@pytest.fixture(scope="module")
def saved(save):
    old, new = ["lightning==2.2.5", "timm==1.0.11"], ["lightning==2.6.6", "timm==1.0.32"]
    return save("on_pytorch.py", [*old, *TORCH], [*new, *TORCH])


def test_a_lightning_checkpoint_brings_its_modules_arguments(saved):
    assert saved.matches("net.ckpt", code="train.py") == {"a": "torch-state-dict"}
    saved.names_the_damage("net.ckpt", code="train.py")
    assert saved.recorded("net.ckpt")[0] == "lightning==2.2.5"


def test_a_timm_folder_with_a_head_of_its_own(saved):
    assert saved.matches("tuned") == {"a": "timm"}
    saved.names_the_damage("tuned")


def test_timm_by_hub_id_with_its_own_transform(saved):
    case = {"model": "hf://timm/resnet18.a1_in1k", "inputs": "photo.jpg", "expected": "resnet.npy"}
    run = saved.run(a=case)
    assert list(run.verdicts.values()) == ["match"] * 3, run
