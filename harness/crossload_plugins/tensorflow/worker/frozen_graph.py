"""A TensorFlow GraphDef with its weights as constants. What is loaded is a session."""

from typing import Any

import tensorflow as tf

from crossload_plugins.tensorflow.worker import graphs
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(session: Any, path: str) -> None:
    with open(path, "wb") as file:
        file.write(graphs.frozen(session).SerializeToString())


def load(path: str, options: Options) -> Any:
    definition = graphs.v1.GraphDef()
    with open(path, "rb") as file:
        definition.ParseFromString(file.read())
    with tf.Graph().as_default():
        tf.import_graph_def(definition, name="")
        return graphs.v1.Session()


HOOKS = FormatHooks(load=load, save=save, runner=graphs.runner)
