"""Pretrained models by hub id. The truth is a plain script's, in each environment."""

import json
import re
import shutil

import numpy as np
import pytest
import soundfile
from PIL import Image

from saved import SCRIPTS
from support import run_plainly

OLD = "sentence-transformers==3.4.1 transformers==4.49.0 torch==2.6.0 torchvision==0.21.0"
NEW = "sentence-transformers==6.3.0 transformers==5.27.1 torch==2.14.1 torchvision"
DECODERS = ["soundfile", "pillow", "pandas"]
MINILM = "hf://sentence-transformers/all-MiniLM-L6-v2"
INPUTS = {
    MINILM: "texts.txt",
    "hf://cross-encoder/ms-marco-MiniLM-L6-v2": "pairs.txt",
    "hf://distilbert/distilgpt2": "texts.txt",
    "hf://google/flan-t5-small": "texts.txt",
    "hf://HuggingFaceTB/SmolLM2-135M-Instruct": "chats.jsonl",
    "hf://openai/whisper-tiny": "clips",
    "hf://google/vit-base-patch16-224": "photos",
}


@pytest.fixture
def project(large_project):
    project = large_project()
    project.write("texts.txt", 'Well, the "best" pizza is\nTranslate to German: It\'s late.\n')
    project.write("pairs.txt", "Who lives in Berlin?\tIt has 3.5 million.\nWhy?\tNo idea, sorry.\n")
    user = {"role": "user", "content": "Name a colour."}
    chats = [[user], [{"role": "system", "content": "Answer in French."}, user]]
    project.write("chats.jsonl", "".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    for folder in ("clips", "photos", "expected"):
        (project.root / folder).mkdir()
    for number, ending in enumerate(["wav", "flac"]):
        seconds = np.arange(16_000 * (number + 1)) / 16_000
        chirp = 0.3 * np.sin(2 * np.pi * (300 + 200 * seconds) * seconds)
        soundfile.write(project.root / f"clips/{number}.{ending}", chirp, 16_000)
        pixels = np.random.RandomState(number).randint(256, size=(6, 6, 3), dtype="uint8")
        Image.fromarray(pixels).resize((320, 240)).save(project.root / f"photos/{number}.jpg")
    return project


@pytest.mark.parametrize("packages", [OLD, NEW], ids=["old", "new"])
def test_the_stored_outputs_are_those_of_the_model_cards(project, packages):
    stanza = {"packages": [*packages.split(), *DECODERS]}
    shutil.copy(SCRIPTS / "model_cards.py", project.root)
    run_plainly(project, "model_cards.py", stanza)
    cases = {
        name: {"model": url, "inputs": inputs, "expected": f"expected/{name}.npz"}
        for url, inputs in INPUTS.items()
        for name in [url.rpartition("/")[2]]
    }
    defaults = {"readers": "old", "tolerance": {"rtol": 0, "atol": 0}, "timeout": 900}
    matrix = {"environments": {"old": stanza}, "defaults": defaults, "cases": cases}
    project.write("matrix.yaml", json.dumps(matrix))
    run = project("run")
    assert list(run.verdicts.values()) == ["match"] * len(INPUTS), run
    assert len(re.findall(r"is hf://\S+@[0-9a-f]{40}", project.report("results.json"))) == len(
        INPUTS
    )


def test_an_upgrade_of_an_embedder_matches_in_what_it_serves(project):
    project.write("requirements.txt", "\n".join([*OLD.split(), *DECODERS]))
    specs = "--from", "requirements.txt", "--to", "sentence-transformers==6.3.0"
    run = project("check", MINILM, *specs, "--inputs", "texts.txt")
    cell = run.moved
    assert (run.status, cell["verdict"], cell["weak"]) == (0, "match", False), run
    assert (cell["scope"]["ran"], cell["scope"]["outputs"]) == (["encode"], ["embeddings"])
    matrix = (project.root / "artifacts/checks/all-MiniLM-L6-v2/matrix.yaml").read_text()
    assert re.search(f"{MINILM}@[0-9a-f]{{40}}", matrix)
    project.variables["HF_HUB_OFFLINE"] = "1"
    assert project("check", MINILM, *specs, "--inputs", "texts.txt").status == 0


def test_a_rollback_cannot_load_what_a_newer_sentence_transformers_saved(project):
    old, new = ([*packages.split(), *DECODERS] for packages in (OLD, NEW))
    head = "from sentence_transformers import SentenceTransformer\n"
    project.write("save.py", f"{head}SentenceTransformer('{MINILM[5:]}').save('model')")
    run_plainly(project, "save.py", new)
    case = {"model": "model", "inputs": "texts.txt", "writers": "new", "readers": "old"}
    environments = {"old": {"packages": old}, "new": {"packages": new}}
    project.write("matrix.yaml", json.dumps({"environments": environments, "cases": {"a": case}}))
    cell = project("run").moved
    assert cell["verdict"] == "load-error"
    assert "No module named 'sentence_transformers.base'" in cell["message"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("hf://sentence-transformers/all-MiniLM-L6-v0", "Check its spelling"),
        (f"{MINILM}/absent.onnx", "holds no model"),
        ("hf://", "is not of the form hf://OWNER/NAME"),
    ],
)
def test_what_is_not_on_the_hub_is_refused(project, url, cause):
    run = project("check", url, "--from", "transformers==4.49.0", "--to", "transformers==5.27.1")
    assert (run.status, cause in run.stderr, run.started_a_worker) == (2, True, False), run


@pytest.mark.parametrize("url", [url for url in INPUTS if url != MINILM])
def test_each_runs_from_transformers_4_49_to_the_newest_with_no_other_pin(project, url):
    specs = "--from", "transformers==4.49.0", "--to", "transformers==5.27.1"
    cell = project("check", url, *specs, "--inputs", INPUTS[url]).moved
    assert (cell["control"], cell["verdict"] in ("match", "mismatch")) == ("match", True)
    assert (cell["scope"]["left_out"], "torch" in cell["scope"]["changed"]) == ([], False)
