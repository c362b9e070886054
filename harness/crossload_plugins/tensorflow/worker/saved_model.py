"""TensorFlow's SavedModel, as it is served: without the Keras classes."""

import os
import re
from typing import Any, Dict, Optional

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from crossload_plugins.tensorflow.worker import graphs
from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Runner, choose

_SERVED = ["serve"]


def save(model: Any, path: str) -> None:
    if isinstance(model, tf.keras.Model) and hasattr(model, "export"):
        model.export(path)
    else:
        tf.saved_model.save(model, path)


def load(path: str, options: Options) -> Any:
    """In TensorFlow 1, a session and its MetaGraphDef. So too for tensors that only it names."""
    tags = options.get("tags")
    if tf.executing_eagerly() and not (_names_tensors(options) and _is_from_1(path)):
        try:
            return tf.saved_model.load(path, tags)
        except ValueError as error:
            if tags or "more than one MetaGraph" not in str(error):
                raise
            return tf.saved_model.load(path, _SERVED)
    session = graphs.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        return session, graphs.v1.saved_model.loader.load(session, tags or _SERVED, path)


def runner(model: Any, options: Options) -> Optional[Runner]:
    if isinstance(model, tuple):
        if _names_tensors(options):
            return graphs.runner(model[0], options)
        return _in_session(model[0], model[1], options.get("signature"))
    if not getattr(model, "signatures", None) and "signature" not in options:
        return None
    chosen = choose(list(model.signatures), options.get("signature"))
    function = model.signatures[chosen]
    # Before 2.3, a signature from TensorFlow 1 has its names only here.
    specs = function.structured_input_signature
    specs = specs[1] if specs and specs[1] else dict(zip(function._arg_keywords, function.inputs))
    # Its function's tensors, such as Identity:0, are in the order of the sorted keys.
    keys = sorted(function.structured_outputs)
    names = [t.name for t in function.outputs] if _names_tensors(options) else keys

    def call(inputs: Dict[str, Any]) -> Any:
        scope.called(f"signature {chosen}")
        result = function(**{name: tf.convert_to_tensor(values) for name, values in inputs.items()})
        return {name: result[key] for name, key in zip(names, keys)}

    signature = [graphs.describe(name, specs[name]) for name in sorted(specs)]
    if names is keys:
        return Runner(call, signature)
    fed = {key: tensor.name for key, tensor in zip(sorted(specs), function.inputs)}
    return Runner(call, signature, tensors=(fed, dict(zip(names, names))))


def _names_tensors(options: Options) -> bool:
    return any(re.search(r":\d+$", name) for name in options.get("outputs", []))


def _is_from_1(path: str) -> bool:
    described = saved_model_pb2.SavedModel()
    with open(os.path.join(path, "saved_model.pb"), "rb") as file:
        described.ParseFromString(file.read())
    return not described.meta_graphs[0].HasField("object_graph_def")


def _in_session(session: Any, meta_graph: Any, name: Optional[str]) -> Runner:
    served = [key for key in meta_graph.signature_def if not key.startswith("__")]
    signature = meta_graph.signature_def[choose(served, name)]
    inputs, outputs = (
        {key: session.graph.get_tensor_by_name(side[key].name) for key in sorted(side)}
        for side in (signature.inputs, signature.outputs)
    )
    return graphs.between(session, inputs, outputs)


HOOKS = FormatHooks(load=load, save=save, runner=runner)
