"""The command line's commands and flags."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from crossload import __version__
from crossload.catalogue.registry import format_options, plugins
from crossload.core.findings import METRICS
from crossload.util.errors import PluginError
from crossload.util.flags import parse_count, parse_day, parse_factor, parse_gpus, parse_tolerance
from crossload.util.memory import BYTES_FOR_A_WORKER, memory_limit

_STAGES = {
    "run": "run every stage, doing only what is out of date",
    "plan": "list the cells, and build nothing",
    "lock": "resolve the environments' packages, into images/",
    "build": "build the environments",
    "write": "train and save the models",
    "convert": "convert the models that are written",
    "read": "load the models, infer, compare and report",
    "report": "compare and report what earlier stages stored",
}
_PERF = "measure load time, latency and peak memory on both sides"
_EPILOG = "exit status: 0 all is well; 1 a failure; 2 bad usage; 3 no failure, but no answer either"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crossload",
        description="Will your saved models still load, and give the same numbers, over there?",
        epilog=_EPILOG,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"crossload {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, run: str = "") -> argparse.ArgumentParser:
        """`run` is the `module:function` that is given the parsed arguments."""
        own = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=_EPILOG,
            allow_abbrev=False,
            conflict_handler="resolve",
        )
        own.set_defaults(run=run or f"{__package__}.{name}:main")
        own.set_defaults(gpus=[], require_gpu=False, cells_per_gpu=1)
        add = own.add_argument_group("debugging").add_argument
        add("--verbose", action="store_true", help="say which programs are run, and what is reused")
        add("--traceback", action="store_true", help="show where in crossload an error was raised")
        return own

    _add_check_options(command("check", "check a model that you have, with no matrix.yaml"))
    add = command("init", "read this repository, and write its matrix and its CI job").add_argument
    add("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: this one")
    _add_upgrade_options(
        command("upgrade", "find the newest versions at which every model matches")
    )

    modules = {"lock": "environments", "build": "environments"}
    stages = {
        name: command(name, summary, f"{__package__}.{modules.get(name, 'stages')}:{name}")
        for name, summary in _STAGES.items()
    }
    for stage in stages.values():
        _add_matrix_options(stage)
    stages["run"].add_argument(
        "--perf",
        type=Path,
        nargs="?",
        const=True,
        metavar="FILE",
        help=f"{_PERF}; or only write the latencies to FILE, as CSV",
    )
    _add_max_slowdown(stages["run"])
    stages["plan"].add_argument("--json", action="store_true", help="print the cells as JSON")
    stages["lock"].add_argument("--upgrade", action="store_true", help="remake current locks too")
    stages["plan"].add_argument(
        "--split",
        choices=["reader", "writer"],
        help="list a CI job for each, in place of the cells",
    )
    stages["lock"].add_argument(
        "--platform", metavar="P", help="such as linux-64 (default: this one)"
    )
    stages["build"].add_argument("--push", action="store_true", help="push them to --registry")
    stages["report"].add_argument(
        "merged", type=Path, nargs="*", metavar="DIR", help="merge the results of the jobs in these"
    )
    for stage in (stages["run"], stages["write"]):
        stage.add_argument("--publish", action="store_true", help="put the artifacts in the store")
    stages["write"].add_argument(
        "--update-expected", action="store_true", help="record the files that `expected:` names"
    )

    accept = command("accept", "record the last run's failures under `known` in the matrix")
    add = accept.add_argument
    add("--reason", required=True, metavar="TEXT", help="why they are accepted")
    add("--until", type=parse_day, metavar="DAY", help="their last day, as YYYY-MM-DD")
    _add_matrix_options(accept)

    add = _with_cell(command("bisect", "find the release that broke a cell")).add_argument
    add("--side", choices=["reader", "writer"], default="reader", help="which one to change")
    add("--all", action="store_true", help="try every release, as a break can come and go")
    _with_cell(command("explain", "say where a cell goes wrong, and by how much"))
    add = _with_cell(
        command("migrate", "make a file that the cell's reader gets right")
    ).add_argument
    add("--output", "-o", type=Path, metavar="DIR", help="default: in ARTIFACTS/migrated")

    add = command("atlas", "make a page of what breaks, from the results of any runs").add_argument
    add(
        "results", type=Path, nargs="+", metavar="RESULTS", help="results.json, or a folder of them"
    )
    add("--output", "-o", type=Path, default=Path("atlas"), metavar="DIR", help="default: atlas/")
    add("--markdown", type=Path, metavar="FILE", help="list the silent changes here too")

    doctor = command("doctor", "say what this machine lacks, and how to get it")
    doctor.add_argument(
        "-f", "--file", type=Path, default=Path("matrix.yaml"), help="a matrix to check too"
    )
    _add_engine_options(doctor, "artifacts/ beside the matrix")
    _add_gpu_options(doctor)
    add = command("clean", "free the disk that environments and images take").add_argument
    add("--dry-run", "-n", action="store_true", help="only show what would go")
    add("--downloads", action="store_true", help="remove downloaded models too")
    add("--outcomes", action="store_true", help="remove the newest reads too")
    add(
        "--artifact",
        action="append",
        default=[],
        metavar="GLOB",
        help="delete only these: CASE/FORMAT/WRITER",
    )
    add(
        "--artifacts",
        type=Path,
        default=Path("artifacts"),
        metavar="DIR",
        help="default: artifacts/",
    )

    compare = command("compare", "compare two .npy or .npz files")
    compare.add_argument("expected", type=Path, metavar="EXPECTED")
    compare.add_argument("actual", type=Path, metavar="ACTUAL")
    _add_tolerances(compare)
    for entry in (entry for plugin in plugins().values() for entry in plugin.commands):
        if entry.name in commands.choices:
            raise PluginError(f"A plugin has the command {entry.name}, which is crossload's own.")
        own = command(entry.name, entry.summary, entry.run)
        entry.add_arguments(own)
        _add_engine_options(own, "artifacts/")
    return parser


def _with_cell(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add("cell_id", metavar="CELL", help="case/format/writer/reader")
    add("--json", action="store_true", help="print the answer as JSON")
    add("-f", "--file", type=Path, help="default: matrix.yaml, or the one that `check` made")
    _add_engine_options(parser, "artifacts/ beside the matrix")
    _add_gpu_options(parser)
    add("--store", metavar="URL", help="in place of the matrix's `store`")
    return parser


def _add_upgrade_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print the answer as JSON")
    add("-f", "--file", type=Path, default=Path("matrix.yaml"), help="default: matrix.yaml")
    add("--case", action="append", default=[], metavar="GLOB", help="only these cases")
    _add_engine_options(parser, "artifacts/ beside the matrix")
    _add_gpu_options(parser)


def _add_check_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s MODEL [--from SPEC | --expected FILE] --to SPEC [--to SPEC ...] [options]"
    )
    parser.epilog = (
        "A SPEC is name==version, several of those in quotes, or a requirements file. A file can "
        f"be an archive, or URL#sha256=HASH. {_EPILOG.capitalize()}."
    )
    parser.add_argument("model", metavar="MODEL", help="a file, a folder or hf://OWNER/NAME")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--from", dest="old", metavar="SPEC", help="where it is right (default: what it records)")
    add("--expected", metavar="FILE", help="its right outputs, as .npz or .npy")
    add = parser.add_argument
    each = partial(add, action="append", default=[])
    add("--to", dest="new", action="append", required=True, metavar="SPEC", help="where to try it")
    each("--inputs", metavar="[NAME=]FILE", help="a table, text, arrays, images or sound")
    add("--format", metavar="F", help="default: recognised from its content")
    each("--code", type=Path, metavar="PATH", help="a file or folder with your own classes")
    add("--recipe", type=Path, metavar="FILE", help="your own load(), infer() or skeleton()")
    each("--call", metavar="METHOD", help="run these methods, in place of the usual ones")
    add("--serve", metavar="MODULE:FUNCTION", help="your function of (model_path, inputs_path)")
    each("--outputs", metavar="NAME", help="compare only these; for a graph, its output tensors")
    for name, option in format_options().items():
        declare = each if option.kind == "list" else add
        flag = f"--{name.replace('_', '-')}"
        declare(flag, dest=f"option_{name}", metavar=option.metavar, help=option.help)
    add("--probe", action="store_true", help="beside the inputs, run rows made from the model")
    add("--labels", metavar="COLUMN", help="the true values, which the model is not given")
    add("--metric", choices=METRICS, help="to measure against them (default: by the outputs)")
    _add_show_rows(parser)
    _add_tolerances(parser)
    add("--top-k", type=int, metavar="K", help="hold rows only to their K largest values")
    add("--cosine", type=parse_tolerance, metavar="C", help="or to this cosine similarity")
    add("--timeout", metavar="SECONDS", help="for each step (default: 300)")
    add("--perf", dest="costs", action="store_true", help=_PERF)
    _add_max_slowdown(parser)
    add("--bisect", action="store_true", help="if it fails, find the release that broke it")
    add("--reports", type=Path, metavar="DIR", help="default: ARTIFACTS/reports")
    _add_engine_options(parser, "artifacts/")


def _add_max_slowdown(parser: argparse.ArgumentParser) -> None:
    said = "as --perf, and fail where latency grows by over this, such as 1.25"
    parser.add_argument("--max-slowdown", type=parse_factor, metavar="FACTOR", help=said)


def _add_show_rows(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--show-rows", action="store_true", help="quote the inputs of the rows that changed most"
    )


def _add_tolerances(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rtol", type=parse_tolerance, metavar="R", help="relative tolerance (default: by dtype)")
    add("--atol", type=parse_tolerance, metavar="A", help="absolute tolerance (default: by dtype)")


def _add_engine_options(parser: argparse.ArgumentParser, artifacts: str) -> None:
    add = parser.add_argument
    add("--artifacts", type=Path, metavar="DIR", help=f"default: {artifacts}")
    add("--runtime", choices=["auto", "docker", "local"], default="auto", help="default: auto")
    add("--jobs", "-j", type=parse_count, default=_jobs(), metavar="N", help="default: %(default)s")
    add("--fresh", action="store_true", help="repeat reads; keep environments and artifacts")


def _add_matrix_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-f", "--file", type=Path, default=Path("matrix.yaml"), help="default: matrix.yaml")
    _add_engine_options(parser, "artifacts/ beside the matrix")
    add("--locked", action="store_true", help="refuse to make a missing or outdated lock")
    _add_show_rows(parser)
    _add_gpu_options(parser)
    add = parser.add_argument_group("teams").add_argument
    add("--store", metavar="URL", help="in place of the matrix's `store`")
    add(
        "--registry",
        default=os.environ.get("CROSSLOAD_REGISTRY"),
        metavar="REPO",
        help="pull images from here where it has them",
    )
    add("--scheduler", metavar="ADDRESS", help="run the steps on this Dask cluster")
    add(
        "--run-id",
        default=os.environ.get("CROSSLOAD_RUN_ID", ""),
        metavar="ID",
        help="merge only with jobs that have the same",
    )
    add("--reports", type=Path, metavar="DIR", help="default: ARTIFACTS/reports")
    add = parser.add_argument_group("selection", "Each can be given several times.").add_argument
    for flag, meaning in (
        ("--case", "a case's name"),
        ("--writer", "an environment or a family"),
        ("--converter", "an environment or a family"),
        ("--reader", "an environment or a family"),
        ("--cell", "case/format/writer/reader"),
    ):
        add(flag, action="append", default=[], metavar="GLOB", help=meaning)


def _add_gpu_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("GPUs").add_argument
    add(
        "--require-gpu", action="store_true", help="with no GPU, CUDA cells are errors, not skipped"
    )
    add(
        "--gpus", type=parse_gpus, default=[], metavar="I,J", help="indexes or UUIDs (default: all)"
    )
    add("--cells-per-gpu", type=parse_count, default=1, metavar="N", help="at a time (default: 1)")


def _jobs() -> int:
    """One for each core, as long as each has 2 GiB of memory."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, min(cores, memory_limit() // BYTES_FOR_A_WORKER, 16))
