"""What the host knows of MindSpore's formats."""

from dataclasses import replace
from pathlib import Path

from crossload.plugin import (
    Adapter,
    Candidate,
    CompileCache,
    Format,
    Model,
    OptionValues,
    Plugin,
    Provenance,
    Recogniser,
    read_release,
    visible_files,
)


def _sniff_graph(candidate: Candidate) -> str | None:
    producer = candidate.message.at(2) if candidate.message.at(1) else None
    return "mindir" if producer and producer.text == "MindSpore" else None


def _sniff_checkpoint(candidate: Candidate) -> str | None:
    tensor_type = candidate.message.at(1, 2, 2)
    return "mindspore-checkpoint" if tensor_type and tensor_type.text.isalnum() else None


def _locate_variables(model: Model, given: Path, options: OptionValues) -> Model:
    """MindSpore moves the weights of a model of over 1 GB to a folder."""
    folder = model.path.with_name(model.path.name.removesuffix("_graph.mindir") + "_variables")
    return replace(model, beside=tuple(visible_files(folder))) if folder.is_dir() else model


def _read_graph(model: Model, found: Provenance) -> None:
    version = Candidate(model.path).message.at(5)
    found.packages["mindspore"] = read_release(version.text if version else "")


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="mindspore-checkpoint",
            worker="mindspore_checkpoint",
            file="model.ckpt",
            framework="mindspore",
            weights=True,
        ),
        Format(
            name="mindir",
            worker="mindir",
            file="model.mindir",
            framework="mindspore",
            saves=False,
            locate=_locate_variables,
            provenance=_read_graph,
        ),
    ],
    recognisers=[Recogniser(_sniff_graph, 40), Recogniser(_sniff_checkpoint, 50)],
    adapters=[Adapter(name="mindspore", worker="adapter", module="mindspore")],
    caches=[
        CompileCache(
            name="mindspore",
            worker="compile_cache",
            module="mindspore",
            usage="in MindSpore with graph mode or jit, and with GLOG_v at most 2",
        )
    ],
)
