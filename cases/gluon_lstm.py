"""An embedding, an LSTM and dropout, in Gluon."""

from typing import Any, Dict

import gluon_tools
import synthetic
from mxnet import gluon


def inputs() -> Dict[str, Any]:
    return {"words": synthetic.sentences(16, seed=1)[0].astype("float32")}


def skeleton() -> Any:
    return gluon_tools.stack(
        gluon.nn.Sequential,
        lambda: [
            gluon.nn.Embedding(synthetic.WORDS, 8),
            gluon.rnn.LSTM(12, layout="NTC", input_size=8),
            gluon.nn.Dropout(0.2),
            gluon.nn.Dense(synthetic.CLASSES),
        ],
    )


def build() -> Any:
    return gluon_tools.train(skeleton(), synthetic.sentences(128, seed=0))
