"""Splits a plan into CI jobs, and gives it the hash that their results must share."""

import shlex
from collections import Counter
from pathlib import Path

from crossload.core.matrix import Case
from crossload.core.sources import InputFile
from crossload.environments.local_packages import hash_local
from crossload.execution.snapshot import snapshots
from crossload.project.project import Project
from crossload.project.step_runner import StepRunner
from crossload.util.folders import downloads_folder, visible_files
from crossload.util.hash_cache import cached_file_hashes
from crossload.util.hashing import hash_file, hash_value


def split(runner: StepRunner, side: str) -> list[dict[str, object]]:
    """Make one job for each reader, or for each writer."""
    options = runner.project.options
    common = runner.flags()
    for kind, globs in vars(options.selection).items():
        if kind != side:
            common += [f"--{kind}={pattern}" for pattern in globs]
    if options.run_id:
        common += ["--run-id", options.run_id]
    if options.locked:
        common.append("--locked")
    if runner.options.gpus.required:
        common.append("--require-gpu")
    counts = Counter[str]()
    on_gpu = set()
    for cell in runner.project.selected:
        name = cell.reader.name if side == "reader" else cell.writer.name
        counts[name] += 1
        if any(environment.needs_gpu for environment in cell.environments):
            on_gpu.add(name)
    return [
        {
            "name": name,
            "cells": count,
            "gpu": name in on_gpu,
            "command": shlex.join(
                ["crossload", "run", *common, f"--{side}", name, "--reports", f"reports/{name}"]
            ),
        }
        for name, count in counts.items()
    ]


def hash_plan(project: Project) -> str:
    """Hash the plan alike on every machine with this checkout, whatever it has built."""
    matrix = project.matrix
    asked = {
        e.lock_name: [project.locks.request(e), *map(hash_local, e.paths)]
        for e in matrix.environments
    }
    codes = [case.code for case in matrix.cases]
    whole = {code: snapshot.whole for code, snapshot in snapshots(set(codes)).items()}
    # A job may know only some of a suite's members.
    named = {case.member.parent if case.member else case.name: case for case in matrix.cases}
    files = {name: [whole[case.code], *map(_content, _own(case))] for name, case in named.items()}
    commits = sorted({e.commit.id for e in matrix.environments if e.commit})
    return hash_value([project.options.run_id, hash_file(matrix.path), asked, files, *commits])


def _own(case: Case) -> list[Path]:
    """Its local files besides its code. A download has its hash in the matrix."""
    given = (one.source for one in case.inputs.values() if isinstance(one, InputFile))
    origins = [source.origin for source in (*given, case.expected) if source]
    if case.source and not case.skip:
        origins.append(case.source.origin)
        # One that is unpacked or downloaded is at hand only in the jobs that select it.
        if case.model and not case.model.path.is_relative_to(downloads_folder() / "sources"):
            origins += [case.model.path, *case.model.beside]
    origins += [scenario.recipe for scenario in case.scenarios if scenario.recipe]
    return [origin for origin in dict.fromkeys(origins) if isinstance(origin, Path)]


def _content(path: Path) -> list[str]:
    return list(cached_file_hashes(visible_files(path), str(path)).values())
