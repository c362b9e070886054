"""`crossload init`: a matrix and a recipe that run as they are."""

from importlib.resources import files
from pathlib import Path

from crossload.util.errors import Exit, UsageError
from crossload.util.folders import shown, write_whole


def init(folder: Path) -> Exit:
    starter = files(__package__) / "starter"
    targets = {folder / file.name.removesuffix(".txt"): file for file in starter.iterdir()}
    if taken := sorted(filter(Path.exists, targets)):
        raise UsageError(
            f"{shown(taken[0])} exists already. Name another folder: crossload init DIR"
        )
    for target, file in targets.items():
        write_whole(target, file.read_text("utf-8"))
    where = "" if folder.samefile(".") else f", in {shown(folder)}"
    print(f"Wrote {' and '.join(sorted(map(shown, targets)))}.\nNext{where}: crossload run")
    return Exit.OK
