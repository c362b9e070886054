"""What the host knows of MXNet's formats."""

import re
from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from pathlib import Path

from crossload.plugin import (
    Adapter,
    Candidate,
    Command,
    Format,
    Layers,
    Model,
    Option,
    OptionValues,
    Plugin,
    Provenance,
    Recogniser,
    Suite,
    UnreadableError,
    display_path,
)

_EPOCH = Option("epoch", "number", "N", "of an MXNet checkpoint", locates=True)


def _sniff(candidate: Candidate) -> str | None:
    if candidate.starts_with(rb'\{\s*"nodes"\s*:\s*\[\s*\{\s*"op"'):
        # A Module's graph takes labels, which Gluon cannot leave unfed.
        takes_labels = re.search(rb'"name"\s*:\s*"\w*label"', candidate.path.read_bytes())
        return "mxnet-checkpoint" if takes_labels else "gluon-export"
    # MXNet 2 saves parameters as a .npz, which only its name tells from any other.
    is_npz = candidate.zip_names and candidate.path.suffix == ".params"
    return "gluon-parameters" if is_npz or candidate.starts_with(rb"\x12\x01\0{14}") else None


def _locate_parameters(model: Model, given: Path, options: OptionValues) -> Model:
    """Its path becomes the parameters' file, from which the symbol's follows."""
    symbol = model.path
    prefix = symbol.name.removesuffix("-symbol.json")
    pattern = re.compile(re.escape(prefix) + r"-(\d{4,})\.params")
    saved = {int(m[1]): p for p in symbol.parent.iterdir() if (m := pattern.fullmatch(p.name))}
    if not saved:
        raise UnreadableError(f"{display_path(symbol)} has no {prefix}-EPOCH.params beside it.")
    epoch = options.get("epoch")
    if epoch is None and given in saved.values():
        parameters = given
    elif epoch is None and len(saved) == 1:
        (parameters,) = saved.values()
    elif isinstance(epoch, int) and epoch in saved:
        parameters = saved[epoch]
    else:
        epochs = ", ".join(map(str, sorted(saved)))
        raise UnreadableError(
            f"{display_path(symbol)} has parameters for the epochs {epochs}. "
            "Choose one with `epoch`, or name its .params file."
        )
    return replace(model, path=parameters, beside=(symbol,))


def _read_symbol(model: Model, found: Provenance) -> None:
    symbol = model.beside[0].read_bytes()
    if match := re.search(rb'"mxnet_version"\s*:\s*\[\s*"int"\s*,\s*(\d+)', symbol):
        number = int(match[1])
        release = f"{number // 10000}.{number // 100 % 100}.{number % 100}"
        # Only a beta of 2.0 was published, and some 1.x only as post-releases.
        found.packages["mxnet"] = "2.0.0b1" if release == "2.0.0" else f"{release}.*"


def _add_import_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="s3://BUCKET/PREFIX, or a folder")
    add(
        "--with",
        dest="decoder",
        default="mxnet==1.9.1",
        metavar="SPEC",
        help="default: %(default)s",
    )
    add("--store", metavar="URL", help="where they go")
    add("--publish", action="store_true", help="without it, they are only listed")


_graph_format = partial(
    Format,
    file="model-0000.params",
    framework="mxnet",
    options=[_EPOCH],
    locate=_locate_parameters,
    provenance=_read_symbol,
)

PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        _graph_format(name="gluon-export", worker="gluon_export"),
        Format(
            name="gluon-parameters",
            worker="gluon_parameters",
            file="model.params",
            framework="mxnet",
            weights=True,
        ),
        _graph_format(name="mxnet-checkpoint", worker="mxnet_checkpoint"),
    ],
    recognisers=[Recogniser(_sniff, 14)],
    parts={r"-\d{4,}\.params$": ["-symbol.json"]},
    prefix_endings=["-symbol.json"],
    adapters=[Adapter(name="mxnet", worker="adapter", module="mxnet")],
    layers=[Layers(worker="layers", module="mxnet", of="MXNet's symbols and blocks")],
    suites=[
        Suite(
            name="mxnet",
            worker="suite",
            formats=["gluon-parameters", "gluon-export"],
            unit="layers",
        )
    ],
    commands=[
        Command(
            name="import",
            summary="publish the models of a bucket in MXNet's layout",
            add_arguments=_add_import_arguments,
            run=f"{__package__}.importing:main",
        )
    ],
    # Otherwise it picks kernels by timing them.
    gpu_variables={"MXNET_CUDNN_AUTOTUNE_DEFAULT": "0"},
    onednn_variables=["MXNET_MKLDNN_ENABLED", "MXNET_ONEDNN_ENABLED"],
)
