"""`crossload init`: a matrix for this repository that runs as it is, and its CI job."""

import os
from argparse import Namespace
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import yaml

from crossload.commands.ci_job import add_ignored, add_job
from crossload.commands.generated import plain
from crossload.project.repository.survey import Survey, survey_repository
from crossload.util.errors import Exit, UsageError
from crossload.util.folders import display_path, write_text_atomically
from crossload.util.printable import count_of, listing, printable

_MAX_UNPLACED = 30
_COMMENTS = {
    "environments": "Each model runs in `main`, where it is known to be right, and in `branch`.",
    "cases": "A case with no `inputs` gets probes. `labels: COLUMN` adds a metric on both sides.",
}


def main(arguments: Namespace) -> Exit:
    folder: Path = arguments.folder
    matrix = folder / "matrix.yaml"
    _refuse_existing([matrix])
    survey = survey_repository(matrix)
    if not survey.has_models:
        if survey.tree.files:
            print("No saved model was found, so here is an example. If you have some, fetch them.")
        _write_starter(folder)
        return Exit.OK
    if not survey.cases:
        lines = ["No model here can be checked yet, so nothing was written.", *_unplaced(survey)]
        raise UsageError("\n".join([*lines, "Then run `crossload init` again."]))
    root = survey.tree.root
    # The job and the ignored lines come first: with no matrix yet, a failure can be tried again.
    done = [*_ignore(survey), add_job(survey.tree.top or root, root, _ref(survey))]
    write_text_atomically(matrix, _render(survey))
    lines = [f"Wrote {display_path(matrix)}, with {count_of(len(survey.cases), 'model')}:"]
    lines += [*_placed(survey), *survey.notes, *done, *_unplaced(survey)]
    print(printable("\n".join(lines)))
    print(f"Next{_where(folder)}: crossload run, or crossload upgrade")
    return Exit.OK


def _refuse_existing(targets: list[Path]) -> None:
    if taken := sorted(filter(os.path.lexists, targets)):
        raise UsageError(
            f"{display_path(taken[0])} exists already. Name another folder: crossload init DIR"
        )


def _write_starter(folder: Path) -> None:
    starter = files(__package__) / "starter"
    targets = {folder / file.name.removesuffix(".txt"): file for file in starter.iterdir()}
    _refuse_existing(list(targets))
    for target, file in targets.items():
        write_text_atomically(target, file.read_text("utf-8"))
    written = " and ".join(sorted(map(display_path, targets)))
    print(f"Wrote {written}.\nNext{_where(folder)}: crossload run")


def _where(folder: Path) -> str:
    return "" if folder.samefile(".") else f", in {display_path(folder)}"


def _ref(survey: Survey) -> str | None:
    return next((one["ref"] for one in survey.environments.values() if one.get("ref")), None)


class _Dumper(yaml.SafeDumper):
    """A line for each key, so that a case is easy to add to, and each list on its key's line."""

    def represent_list(self, data: object) -> yaml.SequenceNode:
        assert isinstance(data, list)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)


_Dumper.add_representer(list, _Dumper.represent_list)


def _render(survey: Survey) -> str:
    parts = ["# Written by `crossload init`.\n"]
    for key, content in (("environments", survey.environments), ("cases", survey.cases)):
        section = {key: plain(content, survey.tree.root)}
        text = yaml.dump(section, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
        parts.append(f"# {_COMMENTS[key]}\n{text}")
    return "\n".join(parts)


def _ignore(survey: Survey) -> Iterator[str]:
    tree = survey.tree
    patterns = ["/artifacts/", "/images/*.lock"]
    if any(tree.folders(file)[:1] == ("artifacts",) for file in tree.files):
        patterns.remove("/artifacts/")
        yield (
            "artifacts/ holds files of yours, and is also crossload's default for its results, "
            "which hold input rows. Give each command --artifacts DIR, and have git ignore that."
        )
    try:
        if added := add_ignored(tree.root / ".gitignore", patterns):
            yield f"Added {' and '.join(added)} to {display_path(tree.root / '.gitignore')}."
    except (UnicodeError, PermissionError) as error:
        yield f"Have git ignore {' and '.join(patterns)}: {error}"


def _placed(survey: Survey) -> Iterator[str]:
    name = survey.tree.name
    for one in survey.placed.values():
        parts = [f"on {name(one.sample)}" if one.sample else "on probes, as it has no sample"]
        if one.dropped:
            parts.append(f"without its columns {listing(one.dropped)}")
        if code := [name(path) for path in one.code.listed if path.suffix != ".yaml"]:
            parts.append(f"with {listing(code)}")
        yield f"  {name(one.model.path)} ({one.model.format}) {', '.join(parts)}"


def _unplaced(survey: Survey) -> Iterator[str]:
    entries = list(survey.unplaced.items())
    if entries:
        yield "Not placed:"
    for path, why in entries[:_MAX_UNPLACED]:
        name = survey.tree.name(path)
        yield f"  {why}" if why.startswith(display_path(path)) else f"  {name}: {why}"
    if entries[_MAX_UNPLACED:]:
        yield f"  and {len(entries) - _MAX_UNPLACED} more"
