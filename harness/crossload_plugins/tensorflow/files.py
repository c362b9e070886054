"""Recognises TensorFlow's files, and reads the versions that they record."""

import glob
from dataclasses import replace
from pathlib import Path

from crossload.plugin import (
    Candidate,
    Message,
    Model,
    OptionValues,
    Provenance,
    read_json_release,
    read_release,
)


def sniff_magic(candidate: Candidate) -> str | None:
    if {"config.json", "metadata.json"} <= set(candidate.zip_names):
        return "keras"
    if candidate.is_hdf5:
        return "keras-h5" if "model_config" in _hdf5_attributes(candidate.path) else "keras-weights"
    return "tflite" if candidate.starts_with(rb".{4}TFL3") else None


def sniff_saved_model(candidate: Candidate) -> str | None:
    return "saved-model" if candidate.holds("saved_model.pb", "saved_model.pbtxt") else None


def sniff_graph(candidate: Candidate) -> str | None:
    """Go by the numbers and types of the first fields of each schema."""
    message = candidate.message
    first = message.fields().get(1)
    if isinstance(first, int):
        return "saved-model" if message.at(2, 2, 1) else None
    if first and message.at(3) and _is_node(message.at(2, 1)):
        return "tf-checkpoint"
    return "frozen-graph" if _is_node(first) else None


def locate_saved_model(model: Model, given: Path, options: OptionValues) -> Model:
    return replace(model, path=model.path.parent)


def locate_checkpoint(model: Model, given: Path, options: OptionValues) -> Model:
    meta = model.path
    prefix = meta.name.removesuffix(".meta")
    data = sorted(meta.parent.glob(f"{glob.escape(prefix)}.data-*-of-*"))
    # The oldest checkpoints are one file, named by the prefix.
    if not data and meta.with_name(prefix) != meta and meta.with_name(prefix).is_file():
        return replace(model, beside=(meta.with_name(prefix),))
    shards = data or [meta.with_name(f"{prefix}.data-00000-of-00001")]
    return replace(model, beside=(meta.with_name(f"{prefix}.index"), *shards))


def read_keras(model: Model, found: Provenance) -> None:
    if model.format == "keras":
        archive = Candidate(model.path)
        release = read_json_release(archive.zip_member("metadata.json"), "keras_version")
        config = archive.zip_member("config.json")
    else:
        attributes = _hdf5_attributes(model.path)
        release = read_release(attributes.get("keras_version", ""))
        config = attributes.get("model_config", "").encode()
    found.holds_bytecode = b'"class_name": "Lambda"' in config
    if release is None:
        return
    major, minor = map(int, release.split(".")[:2])
    if major >= 3:
        found.packages = {"keras": release, "tensorflow": None}
    elif (major, minor) >= (2, 5):
        # From here on, Keras 2 had TensorFlow's numbers. After 2.15 it is tf-keras.
        found.packages["tensorflow"] = f"{major}.{minor}.*"
        if minor >= 16:
            found.packages["tf-keras"] = f"{major}.{minor}.*"


def read_meta_graph(model: Model, found: Provenance) -> None:
    """Read MetaInfoDef.tensorflow_version, which a SavedModel has in each of its graphs."""
    if model.format == "saved-model":
        recorded = Candidate(model.path / "saved_model.pb").message.at(2, 1, 5)
    else:
        recorded = Candidate(model.path).message.at(1, 5)
    found.packages["tensorflow"] = read_release(recorded.text if recorded else "")


def _is_node(node: Message | None) -> bool:
    operator = node.at(2) if node and node.at(1) else None
    return bool(operator and operator.text.isidentifier())


def _hdf5_attributes(path: Path) -> dict[str, str]:
    import h5py  # Slow to import.

    try:
        with h5py.File(path, "r") as file:
            found = {name: file.attrs.get(name) for name in ("model_config", "keras_version")}
    except (OSError, KeyError, RuntimeError, ValueError, TypeError):  # By where the damage is.
        return {}
    texts = {k: v.decode(errors="replace") if isinstance(v, bytes) else v for k, v in found.items()}
    return {name: str(text) for name, text in texts.items() if text is not None}
