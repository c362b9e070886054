"""Adapters, a tokenizer alone, and speech."""

import shutil

import pytest

BOTH = ["torch==2.6.0", "soundfile"]
OLD = ["transformers==4.49.0", "peft==0.14.0", *BOTH]
NEW = ["transformers==4.57.6", "peft==0.18.1", *BOTH]


@pytest.fixture(scope="module")
def saved(save):
    return save("huggingface_services.py", OLD, NEW)


def test_an_adapter_generates_on_its_base(saved):
    assert saved.matches("writer", inputs="texts.txt", max_new_tokens=5) == {"a": "peft"}


def test_an_adapter_brings_its_own_head(saved):
    assert saved.matches("sorter", inputs="texts.txt") == {"a": "peft"}
    saved.names_the_damage("sorter")


def test_a_base_that_has_moved_is_named(saved):
    shutil.move(saved.project.root / "llama", saved.project.root / "moved")
    try:
        run = saved.run(a={"model": "models/writer", "base": "absent"})
        assert (run.status, "`absent`, is not there" in run.stderr) == (2, True)
        assert saved.matches("writer", inputs="texts.txt", max_new_tokens=5, base="moved")
    finally:
        shutil.move(saved.project.root / "moved", saved.project.root / "llama")


def test_a_tokenizer_alone(saved):
    assert saved.matches("tokenizer", inputs="texts.txt") == {"a": "tokenizer"}
    saved.names_the_damage("tokenizer")


def test_a_clip_is_transcribed(saved):
    assert saved.matches("listener", inputs="clip.wav") == {"a": "huggingface"}
