"""A checkpoint from Lightning, which records the arguments that its module was made with."""

import inspect
import zipfile
from functools import partial
from typing import Any

from crossload_worker.base import choices, usercode
from crossload_worker.sdk import skeletons


def construct(path: str) -> Any:
    """Load it into the one LightningModule of the user's that takes it. None if there is none."""
    defined = usercode.definitions()
    kinds = {n: kind for n, kind in defined.items() if _is_module(kind)}
    if not kinds or "skeleton" in defined or not _is_checkpoint(path):
        return None
    attempts = {name: partial(_load, kind, path) for name, kind in kinds.items()}
    return skeletons.only_one_that_loads(attempts, "the checkpoint", "List only one's file.")


def _load(kind: Any, path: str) -> Any:
    usual = partial(kind.load_from_checkpoint, path, map_location="cpu")
    # From 2.6 on it refuses objects among the hyperparameters. Before, it has no such argument.
    has_argument = "weights_only" in inspect.signature(kind.load_from_checkpoint).parameters
    trusting = partial(usual, weights_only=False) if has_argument else usual
    ways = {"nothing": usual, "weights_only=False": trusting}
    return choices.first_that_works("load_from_checkpoint", ways).eval()


def _is_module(kind: Any) -> bool:
    return any(base.__name__ == "LightningModule" for base in getattr(kind, "__mro__", ()))


def _is_checkpoint(path: str) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        names = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        return any(b"pytorch-lightning_version" in archive.read(name) for name in names)
