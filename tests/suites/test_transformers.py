"""A slice of the transformers suite across real releases, against a script with no crossload."""

import json

import pytest

from support import run_plainly

OLD, NEW = ({"packages": [f"transformers=={v}", "torch==2.6.0"]} for v in ("4.49.0", "5.0.0"))
SOUND = ["bert", "clip", "llama", "t5", "vit", "wav2vec2"]
# The first run saves. Each later one says which folders it can use.
PLAIN = """
import json, os, torch, transformers

SIZES = dict(hidden_size=32, intermediate_size=48, num_hidden_layers=2, num_attention_heads=2)
CLASSES = {"bert": "BertForMaskedLM", "llama": "LlamaForCausalLM", "mega": "MegaForMaskedLM"}
ids, verdicts = torch.arange(5, 17)[None], {}
for name, kind in CLASSES.items():
    if not os.path.exists(name):
        config = transformers.AutoConfig.for_model(name, vocab_size=64, **SIZES)
        model = getattr(transformers, kind)(config).eval()
        model.save_pretrained(name)
        torch.save(model(ids).logits.detach(), name + ".pt")
    try:
        logits = getattr(transformers, kind).from_pretrained(name)(ids).logits
        is_close = torch.allclose(logits, torch.load(name + ".pt"), 1e-5, 1e-5)
        verdicts[name] = "match" if is_close else "mismatch"
    except AttributeError:
        verdicts[name] = "load-error"
print(json.dumps(verdicts))
"""


def write_matrix(project, **settings):
    case = {"suite": "transformers", "writers": "old", "readers": "new", **settings}
    matrix = {"environments": {"old": OLD, "new": NEW}, "cases": {"all": case}}
    project.write("matrix.yaml", json.dumps(matrix))


@pytest.fixture(scope="module")
def run(large_project):
    project = large_project()
    write_matrix(project, include=[*SOUND, "mega", "efficientnet"])
    return project("run")


def test_text_images_and_sound_match_in_their_own_release(run):
    for name in SOUND:
        control = run.cells[f"all-{name}/huggingface/old/old"]
        assert (control["verdict"], control["weak"]) == ("match", False), control


def test_a_config_that_stays_large_is_set_aside(run):
    cell = run.cells["all-efficientnet/huggingface/old/new"]
    assert (cell["verdict"], "cannot be made tiny" in cell["message"]) == ("skipped", True)


def test_verdicts_are_those_of_a_plain_script(run, large_project):
    plain = large_project()
    plain.write("plain.py", PLAIN)
    assert set(json.loads(run_plainly(plain, "plain.py", OLD)).values()) == {"match"}
    truth = json.loads(run_plainly(plain, "plain.py", NEW))
    # transformers 5 dropped the architectures that it had deprecated.
    assert truth["mega"] == "load-error"
    assert {name: run.verdicts[f"all-{name}/huggingface/old/new"] for name in truth} == truth


@pytest.mark.thorough
def test_a_hundred_architectures_are_covered(large_project):
    project = large_project()
    write_matrix(project, readers="old")
    assert list(project("run").verdicts.values()).count("match") >= 100
