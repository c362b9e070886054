"""TensorFlow to ONNX, through tf2onnx's command line, which all of its releases have."""

import inspect
import os
import sys
import tempfile
from typing import Any, List, Tuple

import onnx
import tensorflow as tf
from tf2onnx import convert as command

from crossload_plugins.onnx.worker.graphs import require_fed
from crossload_plugins.tensorflow.worker import export_saved_model, graphs
from crossload_worker.sdk.converters import Output, Source, TensorMapping
from crossload_worker.sdk.hooks import (
    ConverterHooks,
    Options,
)

_Plan = Tuple[List[str], TensorMapping]
_FLAGS = {
    "frozen-graph": "--input",
    "tf-checkpoint": "--checkpoint",
    "saved-model": "--saved-model",
    "tflite": "--tflite",
}
_NCHW = (0, 3, 1, 2)


def convert(source: Source, path: str, options: Options) -> TensorMapping:
    arguments, (feed, outputs) = _plan(source)
    arguments += ["--output", path]
    for name in ("opset", "extra_opset"):
        arguments += [f"--{name}", str(options[name])] if name in options else []
    images = [name for name in feed if options.get("nchw") and feed[name].ndim == 4]
    if images:
        arguments += ["--inputs-as-nchw", ",".join(n if ":" in n else n + ":0" for n in images)]
    # From 1.10 on, constants are always folded and the flag is refused.
    arguments += [flag for flag in options["flags"] if flag != "--fold_const" or _knows(flag)]
    _run(arguments, options.get("target"))
    # It leaves out the inputs that the outputs do not depend on.
    kept = {tensor.name for tensor in onnx.load(path).graph.input}
    feed = {n: v.transpose(_NCHW) if n in images else v for n, v in feed.items() if n in kept}
    require_fed(path, feed)
    return TensorMapping(feed, outputs)


def _plan(source: Source) -> _Plan:
    if not tf.executing_eagerly() and source.format not in _FLAGS:
        return _keras_in_a_session(source)
    if source.runner.tensors:
        return _by_tensors(source, _FLAGS[source.format], source.path, source.runner.tensors)
    if source.format == "saved-model" and source.options is not None and not source.is_fixed:
        # It keeps the signature's names.
        inputs = source.inputs()
        outputs = {name: Output(name) for name in source.output_names(source.example(inputs))}
        return ["--saved-model", source.path, *_graph(source)], TensorMapping(inputs, outputs)
    folder, ports = export_saved_model.export(source)
    return ["--saved-model", folder, "--tag", "serve", "--signature_def", "serving_default"], ports


def _by_tensors(source: Source, flag: str, path: str, tensors: Any) -> _Plan:
    """ONNX's tensors get the names that these have in the graph."""
    inputs = source.inputs()
    (fed, fetched) = tensors
    example = source.example(inputs)
    shapes = dict.fromkeys(example, "")
    if source.is_fixed:
        shapes = {name: str(list(v.shape)).replace(" ", "") for name, v in example.items()}
    arguments = [flag, path]
    if flag != "--tflite":
        arguments += ["--inputs", ",".join(fed[name] + shapes[name] for name in inputs)]
        arguments += ["--outputs", ",".join(fetched.values())]
    if flag == "--saved-model":
        arguments += [*_graph(source), *filter(_knows, ["--use-graph-names"])]
    feed = {fed[name]: values for name, values in inputs.items()}
    return arguments, TensorMapping(
        feed, {name: Output(tensor) for name, tensor in fetched.items()}
    )


def _keras_in_a_session(source: Source) -> _Plan:
    tf.keras.backend.set_learning_phase(0)
    model = source.model
    inputs = source.inputs()
    frozen = graphs.frozen(tf.keras.backend.get_session(), model.outputs)
    path = os.path.join(tempfile.mkdtemp(), "frozen.pb")
    with open(path, "wb") as file:
        file.write(frozen.SerializeToString())
    names = source.output_names(source.example(inputs))
    sides = (zip(inputs, model.inputs), zip(names, model.outputs))
    return _by_tensors(source, "--input", path, [{n: t.name for n, t in side} for side in sides])


def _graph(source: Source) -> List[str]:
    options = source.options or {}
    chosen = {
        "--tag": ",".join(options.get("tags", [])),
        "--signature_def": options.get("signature"),
    }
    return [str(word) for pair in chosen.items() if pair[1] and _knows(pair[0]) for word in pair]


def _knows(flag: str) -> bool:
    return f'"{flag}"' in inspect.getsource(command.get_args)


def _run(arguments: List[str], target: Any) -> None:
    sys.argv = ["tf2onnx", *arguments]
    print(*sys.argv)
    try:
        parsed = command.get_args()
    except SystemExit:
        raise ValueError("tf2onnx refuses its arguments. The log says which.") from None
    if target:  # Its parser takes only one, though it goes on to split a list.
        parsed.target = target.split(",")
        unknown = set(parsed.target) - set(command.constants.POSSIBLE_TARGETS)
        if unknown:
            known = ", ".join(command.constants.POSSIBLE_TARGETS)
            raise ValueError(f"tf2onnx has no target {min(unknown)}, but {known}.")
    command.get_args = lambda: parsed
    command.main()


HOOKS = ConverterHooks(convert=convert)
