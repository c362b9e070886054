"""A convolutional network with batch normalisation, in Keras."""

from typing import Any

import keras_tools
import synthetic
from tensorflow import keras


def inputs() -> dict[str, Any]:
    return {"images": synthetic.images(16, seed=1)[0].transpose(0, 2, 3, 1)}


def skeleton() -> Any:
    images = keras.Input((synthetic.SIDE, synthetic.SIDE, 1), name="images")
    x = keras.layers.Conv2D(6, 3, name="conv")(images)
    x = keras.layers.BatchNormalization(momentum=0.8, name="norm")(x)
    x = keras.layers.MaxPooling2D(4)(keras.layers.ReLU()(x))
    x = keras.layers.Flatten()(x)
    return keras.Model(images, keras.layers.Dense(synthetic.CLASSES, "softmax", name="classes")(x))


def build() -> Any:
    images, labels = synthetic.images(256, seed=0)
    return keras_tools.train(skeleton(), images.transpose(0, 2, 3, 1), labels)
