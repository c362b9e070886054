"""What each layer is constructed with."""

from typing import Any, Callable, Dict

import numpy as np
from tensorflow import keras

from crossload_plugins.tensorflow.worker.suite.introspection import Arguments, Setting, parameters
from crossload_plugins.tensorflow.worker.suite.samples import TOKENS

layers = keras.layers

# By name, for any parameter that has no default.
_REQUIRED: Arguments = {
    "activation": "tanh",
    "axes": -1,
    "dims": (3, 1, 2),
    "factor": 0.2,
    "filters": 4,
    "head_dim": 3,
    "height": 5,
    "height_factor": 0.2,
    "input_dim": TOKENS,
    "kernel_size": 3,
    "key_dim": 3,
    "max_number": 4,
    "n": 3,
    "num_bins": 5,
    "num_heads": 2,
    "num_key_value_heads": 2,
    "num_query_heads": 4,
    "output_dim": 4,
    "output_size": 3,
    "pool_size": 2,
    "rate": 0.2,
    "scale": 0.3,
    "stddev": 0.2,
    "target_shape": (-1, 2),
    "units": 4,
    "width": 3,
    "width_factor": 0.2,
}
# By class, where the defaults do nothing or do not fit small data, or an argument is a layer.
_PARTICULAR: Dict[str, Callable[[], Arguments]] = {
    "ActivityRegularization": lambda: {"l2": 0.1},
    "Bidirectional": lambda: {"layer": layers.LSTM(4)},
    "CategoryEncoding": lambda: {"num_tokens": TOKENS},
    "Cropping2D": lambda: {"cropping": ((1, 2), (0, 1))},
    "Discretization": lambda: {"bin_boundaries": [-1.0, 0.0, 0.5]},
    "EinsumDense": lambda: {"equation": "...a,ab->...b", "output_shape": 4, "bias_axes": "b"},
    "GroupNormalization": lambda: {"groups": 2},
    "Lambda": lambda: {"function": lambda x: x * x + 1},
    "MelSpectrogram": lambda: {"fft_length": 64, "sequence_stride": 32, "num_mel_bins": 8},
    "Pipeline": lambda: {"layers": [layers.Rescaling(0.3), layers.CenterCrop(5, 3)]},
    "RandomPosterization": lambda: {"factor": 4},
    "RNN": lambda: {"cell": layers.GRUCell(4)},
    "Rescaling": lambda: {"offset": -1.0},
    "SpectralNormalization": lambda: {"layer": layers.Dense(4)},
    "StackedRNNCells": lambda: {"cells": [layers.LSTMCell(4), layers.GRUCell(3)]},
    # It would need SciPy to find a window by name.
    "STFTSpectrogram": lambda: {"frame_length": 32, "window": np.hanning(32).tolist()},
    "TimeDistributed": lambda: {"layer": layers.Dense(4)},
}

_FLAG = (False, True)
_CONVOLUTION = r"Conv\dD"
_RECURRENT = r"^(LSTM|GRU|SimpleRNN|RNN|ConvLSTM1D)$"
_ENCODINGS = ("multi_hot", "count")
# Only what acts in inference: two releases need not draw the same random numbers in training.
SETTINGS = [
    Setting("activation", ["relu"], r"^(Dense|EinsumDense|Conv2D|LSTM|GRU|SimpleRNN)$"),
    Setting("antialias", _FLAG),
    Setting("attention_axes", [1]),
    Setting("axis", [1]),
    Setting("center", _FLAG),
    Setting("crop_to_aspect_ratio", _FLAG),
    # On a CPU, TensorFlow convolves with channels first only where it uses oneDNN.
    Setting("data_format", ["channels_first"], "Pool|Cropping|Padding|UpSampling|Flatten"),
    Setting("depth_multiplier", [2]),
    Setting("dilation_rate", [2], _CONVOLUTION + "$"),
    Setting("function", [keras.activations.softsign]),
    Setting("go_backwards", _FLAG, _RECURRENT),
    Setting("groups", [2], _CONVOLUTION),
    Setting("interpolation", ["nearest", "bilinear", "bicubic", "lanczos3"], "Resizing|UpSampling"),
    Setting("invert", _FLAG, "Normalization"),
    Setting("keepdims", _FLAG),
    Setting("lora_rank", [2]),
    Setting("mask_zero", _FLAG),
    Setting("max_value", [0.5]),
    Setting("merge_mode", ["sum", "mul", "ave", None]),
    Setting("mode", ["magnitude", "psd", "real", "imag"], "Spectrogram"),
    Setting("negative_slope", [0.1], "^ReLU"),
    Setting("ngrams", [2]),
    Setting("normalize", _FLAG),
    Setting("num_bins", [5], "Discretization", needs={"bin_boundaries": None}),
    Setting("num_oov_indices", [2]),
    Setting("output_mode", ["one_hot"], "Encoding|Lookup|Hash|Discretization"),
    Setting("output_mode", _ENCODINGS, "Encoding|Lookup|Hashing|Discretization|Text"),
    Setting("output_mode", ["tf_idf"], "Lookup|Text"),
    Setting("pad_to_aspect_ratio", _FLAG),
    Setting("padding", ["same"], "Conv|Pool|Spectrogram"),
    Setting("padding", ["causal"], "^Conv1D$"),
    Setting("power_to_db", _FLAG),
    Setting("recurrent_activation", ["hard_sigmoid"], _RECURRENT),
    Setting("reset_after", _FLAG),
    Setting("return_sequences", _FLAG, _RECURRENT),
    Setting("return_state", _FLAG, _RECURRENT),
    Setting("rms_scaling", _FLAG),
    Setting("salt", [7]),
    Setting("scale", _FLAG, "Normalization"),
    Setting("score_mode", ["concat"]),
    Setting("shared_axes", [1]),
    Setting("split", ["character"]),
    Setting("standardize", ["lower", None]),
    Setting("strides", [2], _CONVOLUTION),
    Setting("strides", [1], "Pool"),
    Setting("threshold", [0.5], "^ReLU"),
    Setting("unroll", _FLAG),
    Setting("use_bias", _FLAG, r"^(Dense|Conv2D|LSTM|GRU|SimpleRNN|MultiHeadAttention)$"),
    Setting("use_scale", _FLAG),
]


def construct(name: str, cls: Any, setting: Arguments) -> Any:
    required = (p.name for p in parameters(cls).values() if p.default is p.empty)
    arguments = {key: _REQUIRED[key] for key in required if key in _REQUIRED}
    if name in _PARTICULAR:
        arguments.update(_PARTICULAR[name]())
    return cls(**dict(arguments, **setting))
