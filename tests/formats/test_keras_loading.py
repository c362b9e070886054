"""Keras files that their owners load in another way than the usual one."""

import pytest


@pytest.fixture(scope="module")
def saved(save):
    old, new = (
        ["tensorflow==2.18.1", "tf-keras==2.18.0"],
        ["tensorflow==2.20.0", "tf-keras==2.20.1"],
    )
    return save("keras_loading.py", old, new)


@pytest.mark.parametrize(("name", "argument"), [("loss", "compile"), ("lambda", "safe_mode")])
def test_readers_load_as_the_writer_had_to(saved, name, argument):
    cell = saved.run(a={"model": f"models/{name}.keras"}).moved
    assert cell["verdict"] == "match"
    assert any(f"it got {argument}=False" in said for said in cell["scope"]["left_out"])
    assert saved.matches(f"{name}.keras", **{argument: False}) == {"a": "keras"}


def test_a_reader_with_no_writer_finds_no_way_round(saved):
    files = {"inputs": "inputs/loss.npz", "expected": "expected/loss.npz"}
    run = saved.run(a={"model": "models/loss.keras", **files})
    assert run.verdicts["a/keras/expected/new"] == "load-error"


def test_what_tf_keras_saved_is_loaded_by_it(saved):
    assert saved.matches("legacy.h5") == {"a": "keras-h5"}
    assert saved.recorded("legacy.h5") == ["tensorflow==2.18.*", "tf-keras==2.18.*"]
