"""`crossload init`: a matrix and a recipe that run as they are."""

from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from crossload.util.errors import Exit, UsageError
from crossload.util.folders import display_path, write_text_atomically


def main(arguments: Namespace) -> Exit:
    folder: Path = arguments.folder
    starter = files(__package__) / "starter"
    targets = {folder / file.name.removesuffix(".txt"): file for file in starter.iterdir()}
    if taken := sorted(filter(Path.exists, targets)):
        raise UsageError(
            f"{display_path(taken[0])} exists already. Name another folder: crossload init DIR"
        )
    for target, file in targets.items():
        write_text_atomically(target, file.read_text("utf-8"))
    where = "" if folder.samefile(".") else f", in {display_path(folder)}"
    print(f"Wrote {' and '.join(sorted(map(display_path, targets)))}.\nNext{where}: crossload run")
    return Exit.OK
