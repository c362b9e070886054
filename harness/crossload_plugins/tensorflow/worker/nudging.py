"""Moves the weights of a Keras model, a SavedModel or a session."""

from typing import Any, List

import numpy as np
import tensorflow as tf

from crossload_plugins.tensorflow.worker.graphs import v1
from crossload_worker.sdk.hooks import Move


def nudge(model: Any, move: Move) -> Any:
    if isinstance(model, v1.Session):
        return _nudge_session(model, move)
    if hasattr(model, "set_weights"):
        model.set_weights([_moved(weights, move) for weights in model.get_weights()])
        return model
    for variable in _variables(model):
        if tf.as_dtype(variable.dtype).is_floating:
            variable.assign(_moved(variable.numpy(), move))
    return model


def _moved(weights: Any, move: Move) -> Any:
    weights = np.asarray(weights)
    if weights.dtype.name == "bfloat16":
        return move(weights.astype("float32"), "bfloat16").astype(weights.dtype)
    return move(weights)


def _variables(model: Any) -> List[Any]:
    """What is restored lists its variables only if it was saved with such a list."""
    holders = [model, *getattr(model, "signatures", {}).values()]
    found = [variable for holder in holders for variable in getattr(holder, "variables", ())]
    if not found and hasattr(tf.train, "TrackableView"):
        tracked = tf.train.TrackableView(model).descendants()
        found = [part for part in tracked if isinstance(part, tf.Variable)]
    return list({id(variable): variable for variable in found}.values())


def _nudge_session(session: Any, move: Move) -> Any:
    variables = session.graph.get_collection(v1.GraphKeys.GLOBAL_VARIABLES)
    if variables:
        with session.graph.as_default():
            for variable in variables:
                variable.load(_moved(session.run(variable), move), session)
        return session
    frozen = session.graph.as_graph_def()
    for node in (node for node in frozen.node if node.op == "Const"):
        constant = node.attr["value"].tensor
        # A scalar is a setting, such as an epsilon.
        if tf.as_dtype(constant.dtype).is_floating and constant.tensor_shape.dim:
            constant.CopyFrom(v1.make_tensor_proto(_moved(tf.make_ndarray(constant), move)))
    with tf.Graph().as_default():
        tf.import_graph_def(frozen, name="")
        return v1.Session()
