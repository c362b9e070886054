"""Pairs each model with the sample that is named like it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from crossload.catalogue.formats import FORMATS
from crossload.catalogue.interface import TakesText
from crossload.core.sources import Model
from crossload.project.repository.tree import Tree
from crossload.sources.inputs.kinds import kind_by_name

# The words of a name that do not say which model it is for. The first are the best samples.
_SAMPLE = {"sample", "samples", "input", "inputs", "example", "examples"}
_HELD_OUT = {"test", "holdout", "eval", "val", "valid", "validation"}
_GENERAL = {
    *_SAMPLE,
    *_HELD_OUT,
    *("data", "dataset", "datasets", "rows", "x", "features", "train", "raw", "processed"),
    *("src", "tests", "fixtures", "texts", "prompts", "images", "clips"),
    *("model", "models", "saved", "artifacts", "pipeline", "final", "latest", "best"),
}
_IN_FOLDERS = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".wav", ".flac", ".parquet")
_ENDING = re.compile(r"(\.[A-Za-z]\w*)(\.(gz|bz2|xz|z|lz4|lzma))?$")


def stem(path: Path) -> str:
    return path.name if path.is_dir() else _ENDING.sub("", path.name)


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


class Samples:
    def __init__(self, tree: Tree, models: Sequence[Model]) -> None:
        self._tree = tree
        self._is_one_model = len(models) == 1
        own = {path for model in models for path in (model.path, *model.beside)}
        self._subjects = {p: self.subject(p) for p in self._candidates() if p not in own}

    def subject(self, path: Path) -> set[str]:
        """What it is named after: in its own name, or else in that of the nearest folder."""
        names = (stem(path), *reversed(self._tree.folders(path)))
        return next(filter(None, (words(name) - _GENERAL for name in names)), set())

    def find(self, model: Model) -> list[Path]:
        """Those that are named like it, the likeliest first."""
        subject, around = self.subject(model.path), words(self._tree.name(model.path))
        around -= words(model.path.name) - words(stem(model.path))
        takes_text = FORMATS[model.format].takes_text is not TakesText.NEVER
        ranks = {}
        for path, own in self._subjects.items():
            said = words(self._tree.name(path))
            is_beside = path.parent in (model.path, model.path.parent)
            # Text files and folders of pictures are mostly something else.
            is_doubtful = path.suffix == ".txt" or path.is_dir()
            if path.suffix == ".txt" and not takes_text:
                continue
            if is_doubtful and not (said & _SAMPLE or (own == subject and "data" in said)):
                continue
            is_general = self._is_one_model or (is_beside and not subject)
            if own <= around if own else is_general:
                ranks[path] = (
                    own == subject,
                    len(own),
                    len(said & around - _GENERAL),
                    bool(said & _SAMPLE),
                    bool(said & _HELD_OUT),
                    stem(path) == stem(model.path),
                    is_beside,
                )
        return sorted(ranks, key=ranks.__getitem__, reverse=True)

    def list_meant(self) -> list[Path]:
        """The files whose names say that they are samples."""
        files = (path for path in self._subjects if kind_by_name(path.name))
        return [path for path in files if words(self._tree.name(path)) & {"sample", "samples"}]

    def _candidates(self) -> Iterator[Path]:
        for file in self._tree.files:
            if kind_by_name(file.name) or file.suffix == ".txt":
                yield file
        inside = (file for file in self._tree.files if file.suffix.lower() in _IN_FOLDERS)
        # A folder of tables is one table only if they are its partitions.
        folders = (f.parent for f in inside if f.suffix != ".parquet" or f.name.startswith("part"))
        yield from (folder for folder in dict.fromkeys(folders) if folder != self._tree.root)
