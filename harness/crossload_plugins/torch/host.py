"""What the host knows of PyTorch's formats."""

import re
from functools import partial

from crossload.plugin import (
    RELEASE,
    Adapter,
    Candidate,
    CompileCache,
    Converter,
    Format,
    KnownChange,
    Layers,
    Migrate,
    Model,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
    Suite,
    read_json_release,
    search_pickle,
)

_LEGACY = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
# Every pickled torch.nn.Module has this attribute, and no state dict does.
_MODULE_MARK = b"_backward_hooks"
_LIGHTNING = re.compile(rb"pytorch-lightning_version.{1,12}?" + RELEASE + rb"[^\d.]", re.DOTALL)


def _sniff_zip(candidate: Candidate) -> str | None:
    # PyTorch puts everything in one folder, named after the file.
    inner = {name.partition("/")[2]: name for name in candidate.zip_names}
    if "serialized_exported_program.json" in candidate.zip_names or "archive_format" in inner:
        return "torch-export"
    if "constants.pkl" in inner or {"model.json", "version"} <= inner.keys():
        return "torchscript"
    if "data.pkl" in inner and (".data/version" in inner or "version" in inner):
        content = candidate.zip_member(inner["data.pkl"])
        is_module = _MODULE_MARK in content and not _LIGHTNING.search(content)
        return "torch-module" if is_module else "torch-state-dict"
    return None


def _sniff_plain(candidate: Candidate) -> str | None:
    if candidate.starts_with(rb'.{4}\0{4}\{\s*"'):
        return "safetensors"
    if candidate.is_plain_file and _LEGACY in candidate.head[:32]:
        is_module = search_pickle(candidate.path, {"": _MODULE_MARK})
        return "torch-module" if is_module else "torch-state-dict"
    return None


def _pickle_of(model: Model) -> bytes:
    archive = Candidate(model.path)
    names = [name for name in archive.zip_names if name.endswith("/data.pkl")]
    return archive.zip_member(names[0]) if names else b""


def _read_checkpoint(model: Model, found: Provenance) -> None:
    """Lightning is published under two names, and a checkpoint does not say which wrote it."""
    if match := _LIGHTNING.search(_pickle_of(model)):
        version = match[1].decode()
        names = ["pytorch-lightning"] if version < "2" else ["lightning", "pytorch-lightning"]
        found.packages = dict.fromkeys(names, version) | found.packages


def _read_module(model: Model, found: Provenance) -> None:
    content = _pickle_of(model)
    for name in ("torchvision", "timm", "transformers"):
        if f"c{name}.".encode() in content:
            found.packages[name] = None


def _read_export(model: Model, found: Provenance) -> None:
    archive = Candidate(model.path)
    for name in archive.zip_names:
        if name.endswith(("serialized_exported_program.json", "models/model.json")):
            found.packages["torch"] = read_json_release(archive.zip_member(name), "torch_version")


_format = partial(Format, framework="torch", takes_links=True)
_FORMATS = [
    _format(
        name="torch-module",
        worker="torch_module",
        file="model.pt",
        provenance=_read_module,
        usage="load it with torch.load(..., weights_only=False)",
    ),
    _format(
        name="torch-state-dict",
        worker="torch_state_dict",
        file="model.pt",
        weights=True,
        provenance=_read_checkpoint,
        usage="build the module, and give torch.load's result to its load_state_dict",
    ),
    _format(
        name="torchscript",
        worker="torchscript",
        file="model.pt",
        migrate=Migrate.SERVING,
        usage="load it with torch.jit.load",
    ),
    _format(
        name="torch-export",
        worker="torch_export",
        file="model.pt2",
        provenance=_read_export,
        migrate=Migrate.NEVER,
    ),
    _format(
        name="safetensors",
        worker="safetensors",
        file="model.safetensors",
        weights=True,
        needs=["safetensors"],
    ),
]

PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=_FORMATS,
    recognisers=[Recogniser(_sniff_zip, 12), Recogniser(_sniff_plain, 12)],
    pickled=[
        Pickled(module="torch", distribution="torch", priority=62),
        Pickled(module="torchvision", distribution="torchvision", priority=63),
    ],
    adapters=[Adapter(name="torch", worker="adapter", module="torch")],
    layers=[Layers(worker="layers", module="torch", of="PyTorch modules (but no TorchScript)")],
    converters=[
        Converter(
            name="torch-onnx",
            worker="to_onnx",
            to="onnx",
            sources=[*(entry.name for entry in _FORMATS), "custom"],
            adapters=["torch"],
            options={"opset": "number", "exporter": ["dynamo", "torchscript"]},
        )
    ],
    caches=[
        CompileCache(name="inductor", worker="inductor", module="torch", usage="with torch.compile")
    ],
    changes=[
        KnownChange(
            package="torch",
            since="2.6",
            what="from PyTorch 2.6 on, torch.load refuses all but tensors by default",
            symptom="Weights only load failed",
            setting="torch.load(..., weights_only=False), or TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1",
            variables={"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"},
            warning="`torch.load` with `weights_only=False`",
        )
    ],
    suites=[
        Suite(
            name="torch",
            worker="suite",
            formats=["torch-state-dict", "torch-module", "torchscript", "torch-export", "custom"],
            unit="classes",
        )
    ],
    zip_members=["_stable_baselines3_version"],
    warning_prefixes=[r"\[W\d* .*?\] "],
)
