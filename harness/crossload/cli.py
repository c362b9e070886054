"""The command line. It imports the rest only once it knows what is needed."""

import argparse
import errno
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from crossload.commands.arguments import make_parser
from crossload.util.errors import CrossloadError, Exit
from crossload.util.streams import guard_streams

if TYPE_CHECKING:
    from crossload.project.options import Options

T = TypeVar("T")


def main(arguments: Sequence[str] | None = None) -> int:
    with guard_streams():
        return _run(make_parser().parse_args(arguments))


def _run(given: argparse.Namespace) -> int:
    try:
        status = _dispatch(given)
        sys.stdout.flush()
        return status
    except CrossloadError as error:
        print(error, file=sys.stderr)
        return error.status
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    except OSError as error:
        print(f"crossload cannot go on: {_explain(error)}", file=sys.stderr)
        return Exit.NO_ANSWER


def _explain(error: OSError) -> str:
    from crossload.util.folders import cache_folder

    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk is full. {error}"
    path, cache = Path(str(error.filename)), cache_folder()
    if cache.is_relative_to(path) or path.is_relative_to(cache):
        return (
            f"{error}\nIts cache is {cache}. Set CROSSLOAD_CACHE to a folder that you can write to."
        )
    return str(error)


def _dispatch(given: argparse.Namespace) -> Exit:
    if given.command == "compare":
        from crossload.commands.compare import compare_files
        from crossload.core.matrix import Tolerance

        return compare_files(given.expected, given.actual, Tolerance(given.rtol, given.atol))

    if given.command == "init":
        from crossload.commands.init import init

        return init(given.folder)

    if given.command == "clean":
        from crossload.commands.clean import clean

        return clean(
            given.artifacts, given.dry_run, given.downloads, given.outcomes, given.artifact
        )

    options = _options(given)
    if given.command == "check":
        from crossload.commands.check import Question, check

        return check(_filled(Question, given), options)

    if given.command == "tf2onnx":
        from crossload.commands.tf2onnx import Flags, tf2onnx

        return tf2onnx(_filled(Flags, given), options)

    if given.command == "import":
        from crossload.commands.importing import import_bucket

        return import_bucket(given.source, given.decoder, options)

    if given.command == "doctor":
        from crossload.commands.doctor import doctor

        return doctor(options)

    if given.command in ("bisect", "explain", "migrate"):
        return _inquire(given, options)

    from crossload.commands import stages

    status: Exit = getattr(stages, given.command)(options)
    return status


def _filled(kind: Callable[..., T], given: argparse.Namespace) -> T:
    """A dataclass, from the arguments that have its fields' names."""
    names = vars(given).keys() & getattr(kind, "__dataclass_fields__", ())
    return kind(**{name: getattr(given, name) for name in names})


def _options(given: argparse.Namespace) -> "Options":
    from dataclasses import replace

    from crossload.planning.plan import Selection
    from crossload.project.options import Options
    from crossload.runtimes.gpus import Gpus

    options = replace(_filled(Options, given), gpus=Gpus())
    if "require_gpu" in given:
        options = replace(options, gpus=Gpus(given.gpus, given.require_gpu, given.cells_per_gpu))
    if "converter" in given:
        options = replace(options, selection=_filled(Selection, given))
    return replace(options, file=options.file or Options.file)


def _inquire(given: argparse.Namespace, options: "Options") -> Exit:
    from crossload.diagnosis.cell_runner import Lab, locate

    lab = Lab(locate(options, given.file, given.cell), given.cell)
    if given.command == "bisect":
        from crossload.commands.bisect import bisect

        return bisect(lab, given.side, given.all, given.json)
    if given.command == "explain":
        from crossload.commands.explain import explain

        return explain(lab, given.json)
    from crossload.commands.migrate import migrate

    return migrate(lab, given.output, given.json)
