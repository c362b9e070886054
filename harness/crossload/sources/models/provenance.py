"""What a model file records of the packages that wrote it, and of those that it needs."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.version import Version

from crossload.catalogue.frameworks import FORMATS
from crossload.core.sources import Model
from crossload.environments.requirements import pin, read_requirements
from crossload.environments.versions import parse_version
from crossload.sources.models import sniff
from crossload.util import pickles, protobuf
from crossload.util.errors import UnreadableError
from crossload.util.folders import shown

# Modules that a pickle may name, with their distributions. The first found is its framework.
_PICKLED = {
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "catboost": "catboost",
    "sklearn": "scikit-learn",
    "imblearn": "imbalanced-learn",
    "category_encoders": "category-encoders",
    "feature_engine": "feature-engine",
    "statsmodels": "statsmodels",
    "transformers": "transformers",
    "timm": "timm",
    "torch": "torch",
    "torchvision": "torchvision",
    "pandas": "pandas",
    "scipy": "scipy",
    "cloudpickle": "cloudpickle",
    "dill": "dill",
}
_XGBOOST_VERSION = (
    rb'"version"\s*:\s*\[\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\]',
    rb"version\[#L\0{7}\x03[iU](.)[iU](.)[iU](.)",
)
_DOTTED = rb"(\d+\.\d+(?:\.\d+)?)"


@dataclass
class Provenance:
    # The packages that loading it takes, the framework first, each with its version if recorded.
    packages: dict[str, str | None] = field(default_factory=dict)
    python: str | None = None
    # An MLflow model's own requirements.
    requirements: Path | None = None

    @property
    def requested(self) -> list[str]:
        return [f"{name}=={v}" if v else name for name, v in self.packages.items()]


def provenance(model: Model) -> Provenance:
    entry = FORMATS.get(model.format)
    found = Provenance({entry.framework: None} if entry and entry.framework else {})
    if model.format in _READERS:
        _READERS[model.format](model, found)
    for name in entry.needs if entry else []:
        found.packages.setdefault(name)
    return found


def _pickle(model: Model, found: Provenance) -> None:
    # A module's name follows the GLOBAL opcode, or its own length.
    patterns = {name: rb"%b(?<=[\0-\x60c]%b)\.\w" % ((name.encode(),) * 2) for name in _PICKLED}
    patterns |= {
        "sklearn version": rb"_sklearn_version\D{0,3}.{0,12}?" + _DOTTED + rb"[^\d.]",
        "xgboost json": _XGBOOST_VERSION[0],
        "xgboost ubj": _XGBOOST_VERSION[1],
        "xgboost wrapper": rb"xgboost\.sklearn|lightgbm\.sklearn",
        "columns": rb"feature_names_in_",
    }
    matches = pickles.search(model.path, patterns)
    found.packages |= dict.fromkeys(_PICKLED[name] for name in _PICKLED if name in matches)
    if "xgboost wrapper" in matches:
        found.packages.setdefault("scikit-learn")
    if "columns" in matches:
        found.packages.setdefault("pandas")
    if version := matches.get("sklearn version"):
        found.packages["scikit-learn"] = version[1].decode()
    if "xgboost" in matches:
        found.packages["xgboost"] = _triple(matches.get("xgboost json"), matches.get("xgboost ubj"))
    with model.path.open("rb") as file:
        if file.read(4) == pickles.LZ4:
            found.packages["lz4"] = None


def _torch_module(model: Model, found: Provenance) -> None:
    names = [name for name in sniff.zip_names(model.path) if name.endswith("/data.pkl")]
    content = sniff.zip_member(model.path, names[0]) if names else b""
    for name in ("torchvision", "timm", "transformers"):
        if f"c{name}.".encode() in content:
            found.packages[name] = None


def _torch_export(model: Model, found: Provenance) -> None:
    for name in sniff.zip_names(model.path):
        if name.endswith(("serialized_exported_program.json", "models/model.json")):
            found.packages["torch"] = _json_version(
                sniff.zip_member(model.path, name), "torch_version"
            )


def _xgboost(model: Model, found: Provenance) -> None:
    if model.format == "xgboost-binary":
        with model.path.open("rb") as file:
            header = file.read(64).removeprefix(b"binf").ljust(28, b"\0")
        # Before 1.0 these are reserved, and there never was a patch number.
        major, minor = struct.unpack_from("<II", header, 20)
        found.packages["xgboost"] = f"{major}.{minor}.*" if major else None
    elif model.path.stat().st_size:
        with protobuf.mapped(model.path) as content:
            tail = content.data[-256:]
        found.packages["xgboost"] = _triple(*(re.search(p, tail, re.S) for p in _XGBOOST_VERSION))


def _triple(text: re.Match[bytes] | None, binary: re.Match[bytes] | None) -> str | None:
    if text:
        return b".".join(text.groups()).decode()
    return ".".join(str(ord(part)) for part in binary.groups()) if binary else None


def _keras(model: Model, found: Provenance) -> None:
    if model.format == "keras":
        text = _json_version(sniff.zip_member(model.path, "metadata.json"), "keras_version")
    else:
        text = sniff.hdf5_attributes(model.path).get("keras_version")
    if (version := parse_version(text or "")) and version.major >= 3:
        found.packages = {"keras": str(version), "tensorflow": None}
    elif version and version >= Version("2.5"):
        # From here to 2.15, Keras had TensorFlow's numbers. Later ones are tf-keras.
        name = "tensorflow" if version < Version("2.16") else "tf-keras"
        found.packages[name] = f"{version.major}.{version.minor}.*"


def _tensorflow(model: Model, found: Provenance) -> None:
    # MetaInfoDef.tensorflow_version, which a SavedModel has in each of its graphs.
    file, path = model.path, [1, 5]
    if model.format == "saved-model":
        file, path = model.path / "saved_model.pb", [2, *path]
    if file.is_file() and file.stat().st_size:
        with protobuf.mapped(file) as message:
            recorded = message.at(*path)
            found.packages["tensorflow"] = _release(recorded.text if recorded else "")


def _mxnet(model: Model, found: Provenance) -> None:
    symbol = model.beside[0].read_bytes()
    if match := re.search(rb'"mxnet_version"\s*:\s*\[\s*"int"\s*,\s*(\d+)', symbol):
        number = int(match[1])
        release = f"{number // 10000}.{number // 100 % 100}.{number % 100}"
        # Only a beta of 2.0 was published, and some 1.x only as post-releases.
        found.packages["mxnet"] = "2.0.0b1" if release == "2.0.0" else f"{release}.*"


def _paddle(model: Model, found: Provenance) -> None:
    if model.path.stat().st_size:
        with protobuf.mapped(model.path) as message:
            version = message.at(4)
            number = version.fields().get(1) if version else None
        if isinstance(number, int) and number:
            release = f"{number // 10**6}.{number // 1000 % 1000}.{number % 1000}"
            found.packages["paddlepaddle"] = release


def _mindir(model: Model, found: Provenance) -> None:
    if model.path.stat().st_size:
        with protobuf.mapped(model.path) as message:
            version = message.at(5)
            found.packages["mindspore"] = _release(version.text if version else "")


def _huggingface(model: Model, found: Provenance) -> None:
    config = model.path / "config.json"
    content = config.read_bytes() if config.is_file() else b""
    found.packages["transformers"] = _json_version(content, "transformers_version")


def _mlflow(model: Model, found: Provenance) -> None:
    try:
        described = yaml.load((model.path / "MLmodel").read_bytes(), yaml.BaseLoader)
        found.python = described["flavors"]["python_function"].get("python_version")
    except (OSError, yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise UnreadableError(
            f"{shown(model.path / 'MLmodel')} does not describe a python_function flavour."
        ) from error
    if (file := model.path / "requirements.txt").is_file():
        found.requirements = file
        found.packages |= dict(map(_recorded, read_requirements(file).named))


def _recorded(requirement: Requirement) -> tuple[str, str | None]:
    version = pin(requirement)[1]
    return requirement.name, version.public if version else None


def _json_version(content: bytes, key: str) -> str | None:
    match = re.search(rb'"%b"\s*:\s*"([^"]*)"' % key.encode(), content)
    return _release(match[1].decode(errors="replace")) if match else None


def _release(text: str) -> str | None:
    """A nightly or a vendor's build stands for the release that it led to."""
    match = re.match(_DOTTED.decode(), text)
    return match[1] if match else None


_READERS: dict[str, Callable[[Model, Provenance], None]] = {
    **dict.fromkeys(("pickle", "joblib"), _pickle),
    **dict.fromkeys(("xgboost-json", "xgboost-ubj", "xgboost-binary"), _xgboost),
    **dict.fromkeys(("keras", "keras-h5", "keras-weights"), _keras),
    **dict.fromkeys(("saved-model", "tf-checkpoint"), _tensorflow),
    **dict.fromkeys(("gluon-export", "mxnet-checkpoint"), _mxnet),
    "torch-module": _torch_module,
    "torch-export": _torch_export,
    "paddle-inference": _paddle,
    "mindir": _mindir,
    "huggingface": _huggingface,
    "mlflow": _mlflow,
}
