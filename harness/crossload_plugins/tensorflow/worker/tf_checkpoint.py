"""A TensorFlow 1 checkpoint, named by its .meta file. What is loaded is a session."""

import os
from typing import Any

import tensorflow as tf

from crossload_plugins.tensorflow.worker import graphs
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(session: Any, path: str) -> None:
    with session.graph.as_default():
        graphs.v1.train.Saver().save(session, os.path.splitext(path)[0], write_state=False)


def load(path: str, options: Options) -> Any:
    with tf.Graph().as_default():
        saver = graphs.v1.train.import_meta_graph(path, clear_devices=True)
        session = graphs.v1.Session()
        saver.restore(session, os.path.splitext(path)[0])
        session.run(graphs.v1.tables_initializer())
    return session


HOOKS = FormatHooks(load=load, save=save, runner=graphs.runner)
