"""The data that a layer may take."""

import re
from functools import partial
from typing import Any, Callable, List, Sequence, Tuple

import numpy as np

from crossload_plugins.tensorflow.worker.suite.introspection import Arguments, parameters

# Draws a batch for one of a layer's inputs.
Sample = Callable[[Any], Any]

ROWS = 6
TOKENS = 12
_WORDS = ["red", "Green", "blue,", "café", "ÉTÉ", "it's", "42", "sky!", "sea", "a-b", "of", "the"]
# By the number of spatial axes. Each is large enough with its channels first, too.
_GRIDS = {1: (7, 6), 2: (7, 6, 6), 3: (5, 6, 5, 6)}


def _numbers(*shape: int, scale: float = 1) -> Sample:
    return lambda random: random.normal(0, scale, (ROWS, *shape)).astype("float32")


def _pixels(random: Any) -> Any:
    return random.uniform(20, 230, (ROWS, 8, 7, 3)).astype("float32")


def _padded(random: Any) -> Any:
    steps = _SEQUENCE(random)
    steps[::2, 2:] = 0
    return steps


def _tokens(random: Any, length: int = 3) -> Any:
    return random.randint(0, TOKENS, (ROWS, length), "int64")


def _words(random: Any, length: int = 3) -> Any:
    return random.choice(_WORDS, (ROWS, length))


def _sentences(random: Any) -> Any:
    return np.array([[" ".join(row[: 2 + n % 3])] for n, row in enumerate(_words(random, 4))])


_VECTOR, _SEQUENCE, _IMAGE = _numbers(6), _numbers(4, 6), _numbers(8, 7, 3)
_TOKEN = partial(_tokens, length=1)
# For the layers that would accept data of a kind that they are not meant for. The first rule holds.
_BY_NAME: List[Tuple[str, List[Sample]]] = [
    ("^(Activation|Softmax)$|ELU$|ReLU$", [_numbers(4, 6, scale=3)]),
    ("^(Dense|EinsumDense|RepeatVector|Discretization)$", [_VECTOR]),
    ("RNN|^LSTM|^GRU|Bidirectional|TimeDistributed|Normalization$", [_SEQUENCE]),
    ("Attention|Dot", [_SEQUENCE, _numbers(3, 6)]),
    ("Masking", [_padded]),
    ("Crossing", [_TOKEN, _TOKEN]),
    ("Embedding|Encoding|Integer", [_tokens]),
    ("String|Hashing", [_words]),
    ("Text", [_sentences]),
]
_ANY: List[List[Sample]] = [
    [_IMAGE],
    [_SEQUENCE],
    [_VECTOR],
    [_SEQUENCE, _SEQUENCE],
    [_tokens],
    [_words],
]


def candidates(name: str, cls: type, setting: Arguments) -> List[List[Sample]]:
    """The inputs to try in turn, each with a sample for every tensor that the layer is given."""
    axes = re.search(r"([123])D", name)
    if axes:
        steps = (2,) if "LSTM" in name else ()
        return [[_numbers(*steps, *_GRIDS[int(axes.group(1))])]]
    if "value_range" in parameters(cls):
        return [[_pixels]]
    if "Spectrogram" in name:
        return [[_numbers(128)], [_numbers(128, 1)]]
    for pattern, samples in _BY_NAME:
        if re.search(pattern, name):
            # The first is for one value a row. With the second, Keras 2 adapts to no repeats.
            if setting.get("output_mode") in ("one_hot", "tf_idf"):
                return [[_first_column(sample) for sample in samples]]
            return [samples]
    return _ANY


def draw(samples: Sequence[Sample], seed: int) -> List[Any]:
    random = np.random.RandomState(seed)
    return [sample(random) for sample in samples]


def _first_column(sample: Sample) -> Sample:
    return lambda random: sample(random)[:, :1]
