import pytest


@pytest.fixture(scope="module")
def saved(save):
    return save("mxnet_models.py", ["mxnet==1.5.1"], ["mxnet==1.9.1"])


def test_each_epoch_of_a_checkpoint(saved):
    assert saved.matches("mod*.params") == {
        "module-0001": "mxnet-checkpoint",
        "module-0002": "mxnet-checkpoint",
    }


@pytest.mark.parametrize(("epoch", "verdict"), [(1, "mismatch"), (2, "match")])
def test_an_epoch_by_number(saved, epoch, verdict):
    files = "--inputs=inputs/module-0002.npz", "--expected=expected/module-0002.npz"
    run = saved.project("check", "models/module", f"--epoch={epoch}", *files, "--to=mxnet==1.9.1")
    assert list(run.verdicts.values()) == [verdict], run


def test_an_exported_block(saved):
    assert saved.matches("block") == {"a": "gluon-export"}
    assert saved.matches("weights.params", code="train.py") == {"a": "gluon-parameters"}


def test_the_recorded_version_with_generated_inputs(saved):
    inputs = "--inputs={generate: normal, shape: [4, 5]}"
    run = saved.project("check", "models/block-symbol.json", inputs, "--to=mxnet==1.9.1")
    assert run.by_reader == {"mxnet-1.5.1": "match", "mxnet-1.9.1": "match"}, run
