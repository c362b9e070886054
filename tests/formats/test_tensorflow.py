import pytest


@pytest.fixture(scope="module")
def first(save):
    return save("tensorflow_1.py", ["tensorflow==1.15.5"], ["tensorflow==2.20.0"])


@pytest.fixture(scope="module")
def second(save):
    return save("tensorflow_2.py", ["tensorflow==2.18.1"], ["tensorflow==2.20.0"])


def test_what_tensorflow_1_saved(first):
    assert first.matches("[fls]*") == {
        "frozen": "frozen-graph",
        "lite": "tflite",
        "served": "saved-model",
    }
    first.matches_with_no_inputs("[fls]*")


def test_keras_3_refuses_an_h5_file_from_tensorflow_1(first):
    run = first.run(a={"model": "models/dense.h5"})
    assert run.by_reader == {"old": "match", "new": "load-error"}
    assert "unexpected keyword argument 'dtype'" in run.stdout
    assert str(first.project.variables["CROSSLOAD_CACHE"]) not in run.stdout


def test_a_checkpoint_with_its_outputs_named(first):
    assert first.matches("checkpoint", outputs=["y:0", "hidden"]) == {"a": "tf-checkpoint"}


def test_a_training_graph_with_no_outputs_named(first):
    first.matches_with_no_inputs("checkpoint/model.ckpt-100")


def test_tags_and_a_signature(first):
    files = {"inputs": "inputs/features.npz", "expected": "expected/features.npz"}
    first.matches("served", tags=["serve", "search"], signature="embed", **files)


def test_a_signature_that_is_not_there(first):
    run = first.run(a={"model": "models/served", "signature": "embed"})
    assert set(run.verdicts.values()) == {"write-error"}
    assert "no signature embed. Choose with `signature`: it has serving_default" in run.stdout


def test_what_tensorflow_2_saved(second):
    assert second.matches("[kls]*") == {
        "keras-archive": "keras",
        "keras-hdf5": "keras-h5",
        "keras-exported": "saved-model",
        "lite-float": "tflite",
        "lite-int8": "tflite",
        "served": "saved-model",
    }
    second.matches_with_no_inputs("[kls]*")


def test_a_signature_of_strings(second):
    second.matches(
        "served", signature="measure", inputs="inputs/words.npz", expected="expected/words.npz"
    )


def test_the_users_own_layer_and_skeleton(second):
    assert second.matches("custom.keras", code="train.py") == {"a": "keras"}
    assert second.matches("only.weights.h5", code="train.py") == {"a": "keras-weights"}


def test_litert_in_tensorflows_place(second):
    for model in ("lite-float", "lite-int8"):
        files = f"--inputs=inputs/{model}.npz", f"--expected=expected/{model}.npz"
        targets = "--to=ai-edge-litert==1.4.0", "--to=ai-edge-litert==2.4.1"
        run = second.project("check", f"models/{model}.tflite", *files, *targets)
        assert list(run.verdicts.values()) == ["match", "match"], run


def test_recorded_versions(first, second):
    assert first.recorded("served") == first.recorded("checkpoint") == ["tensorflow==1.15.5"]
    assert second.recorded("served") == ["tensorflow==2.18.1"]
    assert second.recorded("keras-archive.keras") == second.recorded("keras-hdf5.h5")
    run = second.project("check", "models/keras-archive.keras", "--to", "tensorflow==2.20.0")
    # The archive records Keras's version, and not TensorFlow's.
    assert (run.status, run.moved["verdict"]) == (3, "match")
    assert "tensorflow" in run.moved["scope"]["guessed"]


def test_keras_2(save):
    saved = save("tensorflow_2.py", ["tensorflow==2.14.1"], ["tensorflow==2.15.1"])
    saved.matches("keras-[eh]*")
    # As it does without crossload, for a Sequential model.
    assert "received 0 variables" in saved.run(a={"model": "models/keras-archive.keras"}).stdout
    run = saved.project("check", "models/keras-hdf5.h5", "--to", "tensorflow==2.15.1")
    assert run.by_reader == {"tensorflow-2.14": "match", "tensorflow-2.15.1": "match"}
