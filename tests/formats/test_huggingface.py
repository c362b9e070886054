import hashlib
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image

OLD, NEW = ["transformers==4.44.2", "torch==2.6.0"], ["transformers==5.27.1", "torch==2.14.1"]


@pytest.fixture(scope="module")
def saved(save):
    return save("huggingface.py", OLD, NEW)


def download(repository, name, folder):
    response = requests.get(f"https://huggingface.co/{repository}/resolve/main/{name}", timeout=300)
    response.raise_for_status()
    folder.mkdir(exist_ok=True)
    (folder / Path(name).name).write_bytes(response.content)
    return f"{response.history[0].url if response.history else response.url}#sha256=" + (
        hashlib.sha256(response.content).hexdigest()
    )


def test_both_kinds_of_weights(saved):
    assert saved.matches("*") == {"bert": "huggingface", "pickled": "huggingface"}
    saved.matches_with_no_inputs("*")
    assert saved.recorded("bert") == ["transformers==4.44.2", "torch"]


def test_text_goes_through_the_models_tokenizer(saved):
    saved.matches("bert", inputs="reviews.csv", expected="expected/reviews.npz")


def test_pretrained_resnet_50_on_a_folder_of_images(large_project):
    project = large_project()
    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        download("microsoft/resnet-50", name, project.root / "resnet-50")
    (project.root / "photos").mkdir()
    for number, size in enumerate([(320, 240), (300, 500)]):
        pixels = np.random.RandomState(number).randint(256, size=(6, 6, 3), dtype="uint8")
        Image.fromarray(pixels).resize(size).save(project.root / "photos" / f"{number}.jpg")
    specs = "--from", " ".join(OLD), "--to", " ".join(NEW)
    run = project("check", "resnet-50", *specs, "--inputs=photos")
    assert [(c["verdict"], c["weak"]) for c in run.cells.values()] == [("match", False)] * 2, run


def test_pretrained_minilm_from_its_url(large_project):
    project = large_project()
    url = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", project.root / "minilm")
    run = project("check", url, "--from=onnxruntime==1.20.1", "--to=onnxruntime==1.32.0")
    assert [(c["verdict"], c["weak"]) for c in run.cells.values()] == [("match", False)] * 2, run
