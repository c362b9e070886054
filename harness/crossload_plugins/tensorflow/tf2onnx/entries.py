"""Translates an entry of tf2onnx's list of pretrained models into a case."""

import math
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from packaging.version import Version

from crossload.core.sources import Download, Source
from crossload.environments.versions import parse_version
from crossload.util.errors import UnreadableError
from crossload.util.folders import atomic_write
from crossload.util.yaml_nodes import Node
from crossload_plugins.tensorflow.tf2onnx.expressions import MAX_VALUES, parse_array
from crossload_plugins.tensorflow.tf2onnx.fillers import fill

_FORMATS = {
    "frozen": "frozen-graph",
    "checkpoint": "tf-checkpoint",
    "saved_model": "saved-model",
    "tflite": "tflite",
    # Either of its formats, by the file's content.
    "keras": None,
    "tfjs": None,
}
_KEYS = (
    *("model", "url", "model_type", "tag", "signature_def", "inputs", "input_get", "outputs"),
    *("rtol", "atol", "ptol", "check_only_shape", "force_input_shape", "skip_tensorflow"),
    *("dequantize", "disabled", "tf_min_version", "tf_max_version", "opset_constraints"),
)


@dataclass(frozen=True)
class Setup:
    """What the entries' constraints are held to."""

    tensorflow: Version | None
    # By domain.
    opsets: Mapping[str, int]
    include_disabled: bool


class Entry:
    def __init__(self, name: str, node: Node) -> None:
        self.name = name
        self._node = node
        # Unknown keys are refused only in an entry that is run.
        self._settings = {key.text(): value for key, value in node.pairs()}

    @property
    def format(self) -> str | None:
        return _FORMATS.get(self._text("model_type", "frozen"))

    def exclusion(self, setup: Setup) -> str | None:
        """Why the list itself leaves it out."""
        if self._is("disabled") and not setup.include_disabled:
            return "it is disabled in the list"
        for key, word in (("tf_min_version", "later"), ("tf_max_version", "earlier")):
            limit = parse_version(self._text(key, ""))
            if limit and setup.tensorflow:
                own = Version(".".join(map(str, setup.tensorflow.release[: len(limit.release)])))
                if own < limit if word == "later" else own > limit:
                    return f"it needs TensorFlow {limit} or {word}"
        constraints = self._settings.get("opset_constraints")
        if constraints:
            for domain, node in constraints.pairs():
                limits = {
                    name: [item.integer(0, 1000) for item in value.each()]
                    for name, value in node.keys(["min", "max", "excluded"]).items()
                }
                opset = setup.opsets.get(domain.text())
                least, most = max(limits.get("min") or [0]), min(limits.get("max") or [1000])
                if (
                    opset is None
                    or not least <= opset <= most
                    or opset in limits.get("excluded", [])
                ):
                    said = ", ".join(f"{k} {' and '.join(map(str, v))}" for k, v in limits.items())
                    return f"it limits {domain.text()}'s opset to {said}, and this run's is {opset}"
        return None

    def obstacle(self) -> str | None:
        """Why crossload cannot run it."""
        if self._text("model_type", "") == "tfjs":
            return "crossload has no reader for TensorFlow.js"
        if self._text("url", "").startswith("module://"):
            return "it is built by a module that downloads its weights; save it, and name that file"
        return None

    def source(self, pin_url: Callable[[str, str], Download]) -> Source:
        """`hashed` gives a download for a URL and its place."""
        self._node.require(self._node.keys(_KEYS), "model", "inputs", "outputs")
        model = self._settings["model"]
        if "url" not in self._settings:
            return Source(model.path(), model.location)
        url = self._settings["url"]
        if not url.text().startswith(("http://", "https://")):
            url.fail("`url` must start with https:// or http://.")
        return Source(
            pin_url(url.text(), url.location), url.location, posixpath.normpath(model.text())
        )

    def case(self, conversion: Mapping[str, Any], folder: Path) -> dict[str, Any]:
        """Without its `model`. Inputs that no generator gives are saved in `folder`."""
        settings = self._settings
        if "model_type" in settings:
            settings["model_type"].choice(_FORMATS, "model_type")
        inputs, shapes = {}, {}
        for number, (key, node) in enumerate(settings["inputs"].pairs()):
            given = self._input(node)
            shapes[key.text()] = list(given["shape"] if isinstance(given, dict) else given.shape)
            inputs[key.text()] = given if isinstance(given, dict) else folder / f"{number}.npy"
            if not isinstance(given, dict):
                with atomic_write(folder / f"{number}.npy") as file:
                    np.save(file, given)
        numbers = {k: settings[k].number() for k in ("rtol", "atol", "ptol") if k in settings}
        tolerance = {
            "rtol": numbers.get("rtol", 0.01),
            "atol": numbers.get("atol", 1e-6),
            "outside": numbers.get("ptol"),
        }
        step = {
            **conversion,
            "flags": [*conversion["flags"], *["--dequantize"] * self._is("dequantize")],
            "shapes": shapes if self._is("force_input_shape") else None,
            "tolerance": {"shape_only": True} if self._is("check_only_shape") else tolerance,
        }
        return {
            "format": self.format,
            "inputs": inputs,
            "cast": True,
            "outputs": None
            if self.format is None
            else [o.text() for o in settings["outputs"].each()],
            "tags": [tag for tag in self._text("tag", "").split(",") if tag],
            "signature": self._text("signature_def", "") or None,
            "reference": False if self._is("skip_tensorflow") else None,
            "convert": [step],
        }

    def _input(self, node: Node) -> Any:
        function = self._settings.get("input_get")
        if node.is_mapping:
            own = node.keys(["shape", "input_get"])
            node.require(own, "shape")
            node = own["shape"]
            function = own.get("input_get", function)
        elif node.each() == [node] and not node.text().isdecimal():
            try:
                return parse_array(node.text(), node.file.parent)
            except UnreadableError as error:
                node.fail(str(error))
        shape = [item.integer(1, MAX_VALUES) for item in node.each()]
        if math.prod(shape) > MAX_VALUES:
            node.fail(f"{shape} is over the limit of {MAX_VALUES:,} values.")
        if function is None:
            node.fail("a shape needs `input_get`, to fill it.")
        return fill(function, shape)

    def _text(self, key: str, default: str) -> str:
        node = self._settings.get(key)
        return default if node is None or node.is_null or node.raw.value == "" else node.text()

    def _is(self, key: str) -> bool:
        return key in self._settings and self._settings[key].boolean()
