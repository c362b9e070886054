"""Recognises the folders that Hugging Face's libraries save, and reads what they record."""

import json
import os
import re
from pathlib import Path
from typing import Any

from crossload.plugin import (
    Candidate,
    Model,
    OptionValues,
    Provenance,
    UnreadableError,
    display_path,
    read_json_release,
    visible_files,
)

_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
_OF_A_TOKENIZER = re.compile(
    r".*(token|vocab|merges|piece|bpe|config|normalizer|template|readme|licen[cs]e).*|.*\.(spm|md)",
    re.IGNORECASE,
)


def sniff(candidate: Candidate) -> str | None:
    if candidate.holds(*_WEIGHTS) and b'"model_type"' in _read(candidate.path / "config.json"):
        return "huggingface"
    if candidate.holds("adapter_config.json"):
        return "peft"
    if b"sentence_transformers" in _read(candidate.path / "modules.json"):
        return "huggingface"
    return None


def sniff_tokenizer(candidate: Candidate) -> str | None:
    """A tokenizer beside some other model's file is not what was meant."""
    if candidate.holds("tokenizer_config.json", "tokenizer.json"):
        files = visible_files(candidate.path)
        has_config = b'"architectures"' in _read(candidate.path / "config.json")
        if not has_config and all(_OF_A_TOKENIZER.fullmatch(path.name) for path in files):
            return "tokenizer"
    return None


def read_model(model: Model, found: Provenance) -> None:
    config = _read(model.path / "config.json")
    found.is_own = False
    found.packages["transformers"] = read_json_release(config, "transformers_version")
    is_cross_encoder = re.search(rb'"(sbert_ce_\w+|sentence_transformers)"\s*:', config)
    if is_cross_encoder or (model.path / "modules.json").is_file():
        own = _read(model.path / "config_sentence_transformers.json")
        found.packages["sentence-transformers"] = read_json_release(own, "sentence_transformers")
    read_tokenizer(model, found)


def read_tokenizer(model: Model, found: Provenance) -> None:
    """Add what transformers needs for it, and does not declare."""
    has_pieces = any(model.path.glob("*.model")) or any(model.path.glob("*.spm"))
    if has_pieces and not (model.path / "tokenizer.json").is_file():
        found.packages |= {"sentencepiece": None, "protobuf": None}
    has_template = b'"chat_template"' in _read(model.path / "tokenizer_config.json")
    if has_template or (model.path / "chat_template.jinja").is_file():
        found.packages["jinja2"] = None


def read_adapter(model: Model, found: Provenance) -> None:
    config = _read(model.path / "adapter_config.json")
    found.is_own = False
    found.packages["peft"] = read_json_release(config, "peft_version")


def find_base(model: Model, options: OptionValues) -> dict[str, Path | str]:
    """A path that an adapter records is from wherever it was trained, so look around it too."""
    config = _read_json(model.path / "adapter_config.json")
    named = str(options.get("base") or config.get("base_model_name_or_path") or "")
    name = f"{model.path.name}-base"
    if named.startswith("hf://"):
        return {name: named}
    places = [
        folder / os.path.expanduser(named) for folder in (*model.path.parents[:3], Path.cwd())
    ]
    places.append(model.path.parent / Path(named).name)
    for place in places:
        if named and (place / "config.json").is_file():
            return {name: Path(os.path.abspath(place))}
    if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", named) and "base" not in options:
        revision = f"@{config['revision']}" if config.get("revision") else ""
        return {name: f"hf://{named}{revision}"}
    raise UnreadableError(
        f"the base model of {display_path(model.path)}, `{named}`, is not there.\n"
        "Give its folder, or hf://OWNER/NAME, as `base`."
    )


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise UnreadableError(f"Cannot read {display_path(file)}: {error}.") from error
