"""How this process's one step is to run its model. Adapters look here."""

import os
from typing import Any, Dict, Optional, Set


class PlacementError(Exception):
    """The model cannot be run where or how it was asked to be, or was not."""


OWN_CALLS = "A recipe's own load() or infer() must use the device that CROSSLOAD_DEVICE names."
asked: Dict[str, Any] = {}
# An adapter adds `precision` once it has narrowed a model.
applied: Set[str] = set()


def adopt(given: Dict[str, Any]) -> None:
    asked.update(given)
    # For a recipe with an infer() of its own.
    os.environ["CROSSLOAD_DEVICE"] = device()
    os.environ["CROSSLOAD_PRECISION"] = precision() or "float32"
    if tf32():
        os.environ.pop("NVIDIA_TF32_OVERRIDE", None)


def device() -> str:
    return str(asked.get("device", "cpu"))


def on_gpu() -> bool:
    return device() == "cuda"


def tf32() -> bool:
    return bool(asked.get("tf32"))


def precision() -> Optional[str]:
    return asked.get("precision")
