"""What each layer is constructed with, and the shape of what it is given."""

import inspect
import re
from typing import Any, Dict, NamedTuple, Optional, Sequence, Tuple

# JSON's values only, since the writer records them. blocks.py adds those that are layers.
Arguments = Dict[str, Any]

STEPS, FEATURES, TOKENS = 3, 6, 12
# PixelShuffle3D divides the channels by 8.
_ROWS, _CHANNELS = 4, 8
# By the number of spatial axes.
_GRIDS = {1: (_CHANNELS, 7), 2: (_CHANNELS, 7, 5), 3: (_CHANNELS, 5, 5, 5)}


class _Setting(NamedTuple):
    parameter: str
    values: Sequence[Any]
    # A pattern for the classes that it suits, among those that have the parameter.
    suits: str = ""
    # Other arguments, without which it does nothing.
    needs: Optional[Arguments] = None


# By name, for any parameter that has no default.
_REQUIRED = {
    "activation": "relu",
    "alpha": 0.1,
    "channels": 4,
    "factor": 2,
    "function": "tanh",
    "h2h_kernel": 3,
    "hidden_channels": 2,
    "hidden_size": 4,
    "i2h_kernel": 3,
    "input_dim": TOKENS,
    "kernel_size": 3,
    "output_dim": 4,
    "projection_size": 3,
    "rate": 0.2,
    "units": 4,
}
# By class, where the defaults do nothing.
_PARTICULAR: Dict[str, Arguments] = {
    "DeformableConvolution": {"kernel_size": 3},
    "ModulatedDeformableConvolution": {"kernel_size": 3},
    "ReflectionPad2D": {"padding": 2},
    "VariationalDropoutCell": {"drop_inputs": 0.2},
    "ZoneoutCell": {"zoneout_states": 0.2},
}
_FLAG = (False, True)
_CONVOLUTION = r"^Conv\dD(Transpose)?$"
_SETTINGS = [
    _Setting("activation", ["sigmoid", "tanh", "softrelu", "softsign"], "^Activation$"),
    _Setting("activation", ["relu", "tanh"], "^(Dense|Conv2D|RNN|RNNCell|LSTMCell)$"),
    _Setting("axis", [1, -1], "Norm"),
    _Setting("bidirectional", _FLAG),
    _Setting("ceil_mode", _FLAG),
    _Setting("center", _FLAG),
    _Setting("count_include_pad", _FLAG, needs={"padding": 1}),
    _Setting("dilation", [2], _CONVOLUTION),
    _Setting("flatten", _FLAG),
    _Setting("groups", [2], _CONVOLUTION, needs={"in_channels": _CHANNELS}),
    _Setting("layout", ["NTC"], "^(RNN|LSTM|GRU)$"),
    _Setting("num_groups", [2]),
    _Setting("num_layers", [2]),
    _Setting("output_padding", [1], needs={"strides": 2}),
    _Setting("padding", [1], "Conv|Pool"),
    _Setting("scale", _FLAG),
    _Setting("strides", [2], _CONVOLUTION),
    _Setting("strides", [1], "Pool"),
    _Setting("use_bias", _FLAG),
    _Setting("use_global_stats", _FLAG),
]


def variants(name: str, cls: type) -> Dict[str, Arguments]:
    """By member: the arguments for the class itself, and then with one setting at a time."""
    taken = inspect.signature(cls).parameters
    usual = {
        k: v for k, v in _REQUIRED.items() if k in taken and taken[k].default is taken[k].empty
    }
    usual.update(_PARTICULAR.get(name, {}))
    if "input_shape" in taken:
        usual["input_shape"] = input_shape(name)[2:]
    if "input_size" in taken and name.endswith("Cell"):  # 2.0 does not infer it when it unrolls.
        usual["input_size"] = FEATURES
    found = {name: usual}
    for parameter, values, suits, needs in _SETTINGS:
        if parameter in taken and re.search(suits, name):
            for value in values:
                if value != taken[parameter].default:
                    setting = dict(needs or {}, **{parameter: value})
                    found[f"{name}-{parameter}-{value}"] = dict(usual, **setting)
    return found


def input_shape(name: str) -> Tuple[int, ...]:
    axes = re.search(r"([123])D", name)
    if axes:
        steps = (STEPS,) if name.endswith("Cell") else ()
        return (_ROWS, *steps, *_GRIDS[int(axes.group(1))])
    if re.search("Convolution|Norm", name):
        return (_ROWS, *_GRIDS[2])
    return (_ROWS, STEPS, FEATURES)
