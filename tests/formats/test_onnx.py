import pytest


@pytest.fixture(scope="module")
def saved(save):
    return save("onnx_models.py", ["onnxruntime==1.20.1", "onnx==1.16.2"], ["onnxruntime==1.32.0"])


def test_with_and_without_external_data(saved):
    assert saved.matches("*") == {"whole": "onnx", "split": "onnx"}
    saved.matches_with_no_inputs("*")


def test_changed_external_data_is_not_taken_from_the_cache(saved):
    saved.matches("split.onnx")
    weights = saved.project.root / "models" / "weights.bin"
    content = weights.read_bytes()
    weights.write_bytes(bytes(4) + content[4:])
    files = {"inputs": "inputs/split.npz", "expected": "expected/split.npz"}
    run = saved.run(a={"model": "models/split.onnx", **files})
    weights.write_bytes(content)
    assert run.verdicts["a/onnx/expected/new"] == "mismatch"
