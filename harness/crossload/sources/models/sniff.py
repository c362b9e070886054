"""The format of one file, from its content."""

import re
import zipfile
import zlib
from pathlib import Path

from crossload.util import pickles, protobuf
from crossload.util.protobuf import Message

_HEAD = 4096
_TORCH_LEGACY = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
# Every pickled torch.nn.Module has this attribute, and no state dict does.
_MODULE_MARK = b"_backward_hooks"
_MAX_MEMBER = 16 << 20
_OPENINGS = {
    "tflite": rb".{4}TFL3",
    "lightgbm": rb"tree\r?\n",
    "safetensors": rb'.{4}\0{4}\{\s*"',
    "xgboost-json": rb'\{\s*"learner"|\{\s*"version"[^{]*"learner"',
    "xgboost-ubj": rb"\{.{2,9}learner\{",
    "xgboost-binary": rb"(binf)?.{136,200}\0{7}(gbtree|gblinear|dart)",
    "gluon-parameters": rb"\x12\x01\0{14}",
    "gluon-export": rb'\{\s*"nodes"\s*:\s*\[\s*\{\s*"op"',
    "relay": rb'\s*#\[version = "',
    "paddle-inference": rb'\{\s*"base_code"',
}


def sniff(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(_HEAD)
    if not head:
        return None
    if head.startswith(b"PK\x03\x04"):
        return sniff_zip(path)
    if head.startswith(b"\x89HDF\r\n\x1a\n"):
        return "keras-h5" if "model_config" in hdf5_attributes(path) else "keras-weights"
    if name := next(
        (n for n, start in _OPENINGS.items() if re.match(start, head, re.DOTALL)), None
    ):
        return name
    if _TORCH_LEGACY in head[:32]:
        return "torch-module" if pickles.search(path, {"": _MODULE_MARK}) else "torch-state-dict"
    if head.startswith(pickles.LZ4):
        return "joblib"
    if pickles.is_pickle(path):
        by_joblib = pickles.is_compressed(head) or pickles.search(path, {"": rb"joblib\.numpy_pi"})
        return "joblib" if by_joblib else "pickle"
    with protobuf.mapped(path) as message:
        return _sniff_protobuf(message)


def sniff_zip(path: Path) -> str | None:
    names = zip_names(path)
    # PyTorch puts everything in one folder, named after the file.
    inner = {name.partition("/")[2]: name for name in names}
    if {"config.json", "metadata.json"} <= set(names):
        return "keras"
    if "serialized_exported_program.json" in names or "archive_format" in inner:
        return "torch-export"
    if "constants.pkl" in inner or {"model.json", "version"} <= inner.keys():
        return "torchscript"
    if "data.pkl" in inner and (".data/version" in inner or "version" in inner):
        is_module = _MODULE_MARK in zip_member(path, inner["data.pkl"])
        return "torch-module" if is_module else "torch-state-dict"
    # MXNet 2 saves parameters as a .npz, which only its name tells from any other.
    return "gluon-parameters" if names and path.suffix == ".params" else None


def zip_names(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return []


def zip_member(path: Path, name: str) -> bytes:
    """The start of a member, or nothing if it cannot be read."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(name) as member:
            return member.read(_MAX_MEMBER)
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError, OSError, ValueError):
        return b""


def hdf5_attributes(path: Path) -> dict[str, str]:
    import h5py  # Slow to import.

    try:
        with h5py.File(path, "r") as file:
            found = {name: file.attrs.get(name) for name in ("model_config", "keras_version")}
    except (OSError, KeyError, RuntimeError, ValueError, TypeError):  # By where the damage is.
        return {}
    texts = {k: v.decode(errors="replace") if isinstance(v, bytes) else v for k, v in found.items()}
    return {name: str(text) for name, text in texts.items() if text is not None}


def _sniff_protobuf(message: Message) -> str | None:
    """By the numbers and types of the first fields of each schema."""
    fields = message.fields()
    first, second = fields.get(1), fields.get(2)
    if isinstance(first, int):
        if isinstance(fields.get(7), Message):
            return "onnx"
        return "saved-model" if message.at(2, 2, 1) else None
    if first is None:
        return None
    if isinstance(second, Message) and second.text == "MindSpore":
        return "mindir"
    if message.at(3) and _is_node(message.at(2, 1)):
        return "tf-checkpoint"
    if _is_node(first):
        return "frozen-graph"
    if isinstance(first.fields().get(1), int) and first.at(4):
        return "paddle-inference"
    tensor_type = first.at(2, 2)
    return "mindspore-checkpoint" if tensor_type and tensor_type.text.isalnum() else None


def _is_node(node: Message | None) -> bool:
    operator = node.at(2) if node and node.at(1) else None
    return bool(operator and operator.text.isidentifier())
