"""The command line. It imports the rest only once it knows what is needed."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crossload.arguments import make_parser
from crossload.errors import CrossloadError, Exit

if TYPE_CHECKING:
    from crossload.commands.project import Options


def main(arguments: Sequence[str] | None = None) -> int:
    given = make_parser().parse_args(arguments)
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
    except BrokenPipeError:  # As in `crossload plan | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        print(f"crossload cannot go on: {error}", file=sys.stderr)
        return Exit.NO_ANSWER


def _dispatch(given: argparse.Namespace) -> Exit:
    if given.command == "compare":
        from crossload.commands.compare import compare_files
        from crossload.matrix import Tolerance

        return compare_files(given.expected, given.actual, Tolerance(given.rtol, given.atol))

    if given.command == "init":
        from crossload.commands.init import init

        return init(given.folder)

    from dataclasses import fields, replace

    from crossload.commands.project import Options

    common = Options(
        artifacts=given.artifacts, runtime=given.runtime, jobs=given.jobs, fresh=given.fresh
    )
    if given.command == "check":
        from crossload.commands.check import Question, check

        question = Question(
            **{field.name: getattr(given, field.name) for field in fields(Question)}
        )
        return check(question, common)

    if given.command == "tf2onnx":
        from crossload.commands.tf2onnx import Flags, tf2onnx

        return tf2onnx(Flags(**{f.name: getattr(given, f.name) for f in fields(Flags)}), common)

    from crossload.gpus import Gpus

    common = replace(common, gpus=Gpus(given.gpus, given.require_gpu, given.cells_per_gpu))
    if given.command in ("bisect", "explain", "migrate"):
        return _inquire(given, common)

    from crossload.commands import stages
    from crossload.plan import Selection

    options = replace(
        common,
        file=given.file,
        locked=given.locked,
        upgrade=getattr(given, "upgrade", False),
        json=getattr(given, "json", False),
        update_expected=getattr(given, "update_expected", False),
        selection=Selection(given.case, given.writer, given.reader, given.cell, given.converter),
        perf=getattr(given, "perf", None),
    )
    status: Exit = getattr(stages, given.command)(options)
    return status


def _inquire(given: argparse.Namespace, options: "Options") -> Exit:
    from crossload.inquiry.lab import Lab, locate

    lab = Lab(locate(options, given.file, given.cell), given.cell)
    if given.command == "bisect":
        from crossload.commands.bisect import bisect

        return bisect(lab, given.side, given.all, given.json)
    if given.command == "explain":
        from crossload.commands.explain import explain

        return explain(lab, given.json)
    from crossload.commands.migrate import migrate

    return migrate(lab, given.output, given.json)
