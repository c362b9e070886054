"""What a module's constructor is given. It goes by the parameters' names, which classes share."""

import inspect
import re
from typing import Any, Callable, Dict, List, Mapping, Optional

import torch
from torch import nn

from crossload_plugins.torch.worker.suite import variants

# An input is (ROWS, CHANNELS, WIDTH, ...), and a class or an index is below WIDTH.
ROWS, CHANNELS, WIDTH = 3, 4, 6


def _each(value: Any, names: str) -> Dict[str, Any]:
    return dict.fromkeys(names.split(), value)


# For each parameter that has no default.
_REQUIRED = {
    **_each(CHANNELS, "in_channels out_channels num_channels num_features output_size"),
    **_each(WIDTH, "in_features in1_features in2_features input_size normalized_shape"),
    **_each(WIDTH, "embed_dim d_model n_classes num_classes num_embeddings"),
    **_each(5, "out_features hidden_size embedding_dim"),
    **_each(3, "kernel_size size"),
    **_each(2, "groups num_groups num_heads nhead num_layers norm_type dim padding"),
    **_each(2, "upscale_factor downscale_factor"),
    **_each(0.5, "threshold value"),
    "cutoffs": [2, 4],
    "unflattened_size": [2, 3],
}
# In place of a default that is too large, or with which a setting would have no effect.
_PREFERRED = {
    **_each(1, "padding num_encoder_layers num_decoder_layers"),
    **_each(2, "nhead scale_factor"),
    "d_model": WIDTH,
    "dim_feedforward": 8,
    "div_value": 1.5,
}
# The rest go by a pattern for the class's name.
_PARTICULAR: Dict[str, Dict[str, Any]] = {
    r"(Avg|Max|LP)Pool\dd|MaxUnpool\dd": {"stride": 2},
    r"FractionalMaxPool\dd": {"kernel_size": 2, "output_size": 3},
    r"Fold": {"output_size": [WIDTH, WIDTH]},
}
_CHOICES: Dict[str, List[Any]] = {
    **_each([2], "stride dilation groups num_layers proj_size divisor_override padding_idx"),
    "activation": ["gelu"],
    "approximate": ["tanh"],
    "label_smoothing": [0.1],
    "max_norm": [1.0],
    "nonlinearity": ["relu"],
    "num_parameters": [CHANNELS],
    "padding_mode": ["reflect", "replicate", "circular"],
    "reduction": ["sum", "none"],
}
_PARTICULAR_CHOICES: Dict[str, Dict[str, List[Any]]] = {
    r"Conv\dd": {"padding": ["same", "valid"]},
    r"EmbeddingBag": {"mode": ["sum", "max"]},
    r"KLDivLoss": {"reduction": ["sum", "none", "batchmean"]},
    r"MultiMarginLoss": {"p": [2]},
    r"PairwiseDistance|TripletMarginLoss": {"p": [1.0]},
    r"Upsample": {"mode": ["nearest-exact", "linear", "bilinear", "bicubic", "trilinear", "area"]},
}
# Arguments that JSON cannot hold. Each is made from the class's name.
_PARTS: Dict[str, Callable[[str], Any]] = {
    "module": lambda _: nn.Linear(WIDTH, WIDTH),
    "encoder_layer": lambda _: nn.TransformerEncoderLayer(WIDTH, 2, 8, batch_first=True),
    "decoder_layer": lambda _: nn.TransformerDecoderLayer(WIDTH, 2, 8, batch_first=True),
    # Or else fractional pooling draws its regions anew in each call.
    "_random_samples": lambda subject: torch.rand(ROWS, CHANNELS, sides(subject)),
}


def sides(subject: str) -> Optional[int]:
    """2 for Conv2d."""
    match = re.search(r"(\d)d$", subject)
    return int(match.group(1)) if match else None


def parameters(subject: str) -> variants.Parameters:
    kind = getattr(nn, subject)
    if kind.__base__ is not nn.RNNBase:
        return variants.named_parameters(kind.__init__)
    # These take *args and **kwargs, and hand them on.
    found = dict(variants.named_parameters(nn.RNNBase.__init__))
    del found["mode"]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return dict(found, nonlinearity=inspect.Parameter("nonlinearity", keyword, default="tanh"))


def choices(subject: str) -> Dict[str, List[Any]]:
    return dict(_CHOICES, **_matching(_PARTICULAR_CHOICES, subject))


def choose(member: str) -> Dict[str, Any]:
    """The arguments as JSON, in which None stands for a part."""
    subject, setting = variants.parse(member)
    chosen: Dict[str, Any] = {}
    for name, parameter in parameters(subject).items():
        if name in _PARTS:
            chosen[name] = None
        elif parameter.default is parameter.empty and name in _REQUIRED:
            chosen[name] = _REQUIRED[name]
        elif name in _PREFERRED:
            chosen[name] = _PREFERRED[name]
    return {**chosen, **_matching(_PARTICULAR, subject), **setting}


def construct(member: str, chosen: Mapping[str, Any]) -> Any:
    subject, _ = variants.parse(member)
    if subject == "Sequential":
        return nn.Sequential(nn.Linear(WIDTH, 8), nn.Tanh(), nn.Linear(8, WIDTH))
    given = {name: _PARTS[name](subject) if v is None else v for name, v in chosen.items()}
    module = getattr(nn, subject)(**given)
    # Scripted by itself, a recurrent layer has no forward, only overloads for a parent to call.
    return nn.Sequential(module) if isinstance(module, nn.RNNBase) else module


def _matching(table: Mapping[str, Dict[str, Any]], subject: str) -> Dict[str, Any]:
    return next((entry for pattern, entry in table.items() if re.fullmatch(pattern, subject)), {})
