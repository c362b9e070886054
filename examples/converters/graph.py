"""A convolutional network as a TensorFlow 1 graph."""

from typing import Any, Dict

import synthetic
import tensorflow as tf


def inputs() -> Dict[str, Any]:
    return {"images": synthetic.images(16, seed=1)[0].transpose(0, 2, 3, 1)}


def _network(images: Any) -> Any:
    hidden = tf.layers.conv2d(images, 4, 3, strides=2, activation=tf.nn.relu)
    return tf.layers.dense(tf.reshape(hidden, [-1, 7 * 7 * 4]), synthetic.CLASSES)


def build() -> Any:
    network, session = tf.make_template("net", _network), tf.Session()
    fed = tf.placeholder(tf.float32, [None, synthetic.SIDE, synthetic.SIDE, 1], "images")
    tf.nn.softmax(network(fed), name="classes")

    images, labels = synthetic.images(128, seed=0)
    logits = network(tf.constant(images.transpose(0, 2, 3, 1)))
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    step = tf.train.AdamOptimizer(0.01).minimize(loss)
    session.run(tf.global_variables_initializer())
    synthetic.require_learning([session.run([loss, step])[0] for _ in range(20)])
    return session
