"""TensorFlow's SavedModel, as it is served: without the Keras classes."""

from typing import Any, Dict, List, Optional

import tensorflow as tf

from crossload_worker import graphs
from crossload_worker.signatures import Runner, choose

FILE = "model"
_SERVED = ["serve"]


def save(model: Any, path: str) -> None:
    if isinstance(model, tf.keras.Model) and hasattr(model, "export"):
        model.export(path)
    else:
        tf.saved_model.save(model, path)


def load(path: str, tags: Optional[List[str]] = None) -> Any:
    """In TensorFlow 1, a session and its MetaGraphDef."""
    if tf.executing_eagerly():
        try:
            return tf.saved_model.load(path, tags)
        except ValueError as error:
            if tags or "more than one MetaGraph" not in str(error):
                raise
            return tf.saved_model.load(path, _SERVED)
    session = graphs.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        return session, graphs.v1.saved_model.loader.load(session, tags or _SERVED, path)


def runner(model: Any, options: Dict[str, Any]) -> Optional[Runner]:
    if isinstance(model, tuple):
        return _in_session(model[0], model[1], options.get("signature"))
    if not getattr(model, "signatures", None) and "signature" not in options:
        return None
    function = model.signatures[choose(list(model.signatures), options.get("signature"))]
    # Before 2.3, a signature from TensorFlow 1 has its names only here.
    specs = function.structured_input_signature
    specs = specs[1] if specs and specs[1] else dict(zip(function._arg_keywords, function.inputs))

    def call(inputs: Dict[str, Any]) -> Any:
        return function(**{name: tf.constant(values) for name, values in inputs.items()})

    return Runner(call, [graphs.describe(name, specs[name]) for name in sorted(specs)])


def _in_session(session: Any, meta_graph: Any, name: Optional[str]) -> Runner:
    served = [key for key in meta_graph.signature_def if not key.startswith("__")]
    signature = meta_graph.signature_def[choose(served, name)]
    inputs, outputs = (
        {key: session.graph.get_tensor_by_name(side[key].name) for key in sorted(side)}
        for side in (signature.inputs, signature.outputs)
    )
    return graphs.between(session, inputs, outputs)
