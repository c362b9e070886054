"""Runs one step in this process, and ends the process."""

import faulthandler
import os
import sys
from contextlib import suppress
from typing import NoReturn

from crossload_worker import settings
from crossload_worker.conversions import ConvertedStep, ConvertingStep
from crossload_worker.journal import Journal
from crossload_worker.launches import launch
from crossload_worker.models import ModelStep, Request
from crossload_worker.resaving import ResavingStep


def run(request: Request) -> NoReturn:
    status = 1
    try:
        journal = Journal(os.path.join(request["out"], "journal"))
        faulthandler.enable(2)
        try:
            os.chdir(request["cwd"])
            settings.adopt({} if request["action"] == "convert" else request["settings"])
            if request["launch"]:
                launch(request, journal)
            elif request["resave"]:
                ResavingStep(request, journal).convert()
            elif request["action"] == "convert":
                ConvertingStep(request, journal).convert()
            elif request["action"] == "write":
                ModelStep(request, journal).write()
            else:
                (ConvertedStep if request["converted"] else ModelStep)(request, journal).read()
        except Exception as error:
            journal.failed(error)
        journal.note_scope(request)
        journal.note("done")
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        # Exit handlers are the server's, and some would wait for threads that the fork lost.
        os._exit(status)
