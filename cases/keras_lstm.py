"""An embedding and an LSTM, in Keras."""

from typing import Any

import keras_tools
import synthetic
from tensorflow import keras


def inputs() -> dict[str, Any]:
    return {"words": synthetic.sentences(16, seed=1)[0]}


def skeleton() -> Any:
    words = keras.Input((synthetic.STEPS,), dtype="int64", name="words")
    x = keras.layers.Embedding(synthetic.WORDS, 8, name="embedding")(words)
    x = keras.layers.LSTM(12, name="lstm")(x)
    return keras.Model(words, keras.layers.Dense(synthetic.CLASSES, "softmax", name="classes")(x))


def build() -> Any:
    return keras_tools.train(skeleton(), *synthetic.sentences(256, seed=0))
