import hashlib
import json
import shutil

import numpy as np
import pytest
import requests
from PIL import Image

OLD, NEW = ["transformers==4.44.2", "torch==2.6.0"], ["transformers==5.27.1", "torch==2.14.1"]


@pytest.fixture(scope="module")
def saved(save):
    return save("huggingface.py", OLD, NEW)


def download(repository, name):
    url = f"https://huggingface.co/{repository}/resolve/main/{name}"
    response = requests.get(url, timeout=300)
    response.raise_for_status()
    return url, response.content


def test_both_kinds_of_weights(saved):
    assert saved.matches("*") == {"bert": "huggingface", "pickled": "huggingface"}
    saved.matches_with_no_inputs("*")
    assert saved.recorded("bert") == ["transformers==4.44.2", "torch"]


def test_text_goes_through_the_models_tokenizer(saved):
    saved.matches("bert", inputs="reviews.csv", expected="expected/reviews.npz")


def test_with_no_sentence_transformers_installed_a_match_of_its_folder_is_weak(saved):
    folder = shutil.copytree(saved.project.root / "models/bert", saved.project.root / "embedder")
    kinds = {"": "Transformer", "1_Pooling": "Pooling", "2_Normalize": "Normalize"}
    modules = [{"path": p, "type": f"sentence_transformers.models.{k}"} for p, k in kinds.items()]
    (folder / "modules.json").write_text(json.dumps(modules))
    cell = saved.run(a={"model": "embedder", "inputs": "reviews.csv"}).moved
    assert (cell["verdict"], cell["weak"]) == ("match", True)
    assert any("the bare transformer ran" in said for said in cell["scope"]["left_out"])


def test_from_a_recipe(saved):
    recipe = """\
        import torch, transformers
        config = transformers.GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=2)
        build = lambda: transformers.GPT2LMHeadModel(config)
        inputs = lambda: {"input_ids": torch.randint(9, (2, 5))}
        """
    saved.saves_from_a_recipe(recipe, "huggingface")


def test_pretrained_resnet_50_on_a_folder_of_images(large_project):
    project = large_project()
    (project.root / "resnet-50").mkdir()
    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        (project.root / "resnet-50" / name).write_bytes(download("microsoft/resnet-50", name)[1])
    (project.root / "photos").mkdir()
    for number, size in enumerate([(320, 240), (300, 500)]):
        pixels = np.random.RandomState(number).randint(256, size=(6, 6, 3), dtype="uint8")
        Image.fromarray(pixels).resize(size).save(project.root / "photos" / f"{number}.jpg")
    specs = "--from", " ".join(OLD), "--to", " ".join(NEW)
    run = project("check", "resnet-50", *specs, "--inputs=photos")
    print(run.moved["scope"])
    assert [(c["verdict"], c["weak"]) for c in run.cells.values()] == [("match", False)] * 2, run


def test_pretrained_minilm_from_its_url(large_project):
    project = large_project()
    url, content = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    url += f"#sha256={hashlib.sha256(content).hexdigest()}"
    run = project("check", url, "--from=onnxruntime==1.20.1", "--to=onnxruntime==1.32.0")
    assert [(c["verdict"], c["weak"]) for c in run.cells.values()] == [("match", False)] * 2, run
