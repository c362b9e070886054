"""The recipe of one architecture. Its writer settles what is called, and readers follow."""

import copy
from functools import partial
from typing import Any, Dict, List, Optional, Tuple
from unittest import mock

import numpy as np
import torch
from transformers import AutoConfig

from crossload_plugins.transformers.worker.suite import architectures, feeding, shrinking
from crossload_worker.base import choices, scope

Inputs = Dict[str, Any]

_MOST_WEIGHTS = 8_000_000
_NEW_TOKENS = 3


class TinyModel:
    def __init__(self, model_type: str) -> None:
        self._model_type = model_type
        self._found: Optional[Tuple[Any, Inputs]] = None

    def inputs(self) -> Inputs:
        return self._settle()[1]

    def build(self) -> Any:
        return self._settle()[0]

    def infer(self, model: Any, inputs: Inputs) -> Dict[str, Any]:
        calls = choices.made["tiny model"]
        if calls["unfed"]:
            scope.leave_out(f"the part of the model that takes {scope.listing(calls['unfed'])}")
        scope.called("forward")
        result = _forward(model, inputs)
        # A further output in a later release is no break. One that has gone is.
        outputs = {name: result[name] for name in calls["outputs"] if name in result}
        if calls["generates"]:
            scope.called("generate")
            outputs["generate"] = _generate(model, inputs)
        return outputs

    def _settle(self) -> Tuple[Any, Inputs]:
        """The inputs depend on the config, and only a call shows whether a config is sound."""
        if self._found:
            return self._found
        default = AutoConfig.for_model(self._model_type)
        errors = []
        for limits in shrinking.WAYS:
            try:
                model = _random_model(self._model_type, shrinking.shrink(default, limits))
                self._found = model, _settle_calls(model)
                return self._found
            except Exception as error:
                errors.append(error)
        raise errors[0]


def _random_model(model_type: str, config: Any) -> Any:
    construct = architectures.model_class(model_type, config)._from_config
    # Rates of stochastic depth are read out of a linspace, which needs real values.
    on_cpu = mock.patch("torch.linspace", partial(torch.linspace, device="cpu"))
    with torch.device("meta"), on_cpu:
        hollow = construct(copy.deepcopy(config))
    size = sum(weight.numel() for weight in (*hollow.parameters(), *hollow.buffers()))
    if size > _MOST_WEIGHTS:
        raise ValueError(f"its config cannot be made tiny: it still has {size:,} weights.")
    torch.manual_seed(0)
    model = construct(config).float().eval()
    _add_noise(model)
    return model


def _add_noise(model: Any) -> None:
    """It stands in for training. A new model's biases and scales are constants, which a reader
    that lost them would make again, and its matrices are too small for a layer to matter.
    """
    for weight in model.parameters():
        if weight.requires_grad and weight.numel():
            scale = 0.5 * weight[0].numel() ** -0.5 if weight.dim() > 1 else 0.1
            weight.data += scale * torch.randn_like(weight)
    for name, buffer in model.named_buffers():
        if name.endswith(("running_mean", "running_var")):
            buffer.data += 0.2 * torch.rand_like(buffer)


def _settle_calls(model: Any) -> Inputs:
    errors = []
    for inputs in feeding.candidates(model, np.random.RandomState(0)):
        try:
            outputs = _telling_outputs(_forward(model, inputs))
        except Exception as error:
            errors.append(error)
            continue
        unfed = [name for name in feeding.kinds(model) if name not in inputs]
        calls = {"outputs": outputs, "unfed": unfed, "generates": _can_generate(model, inputs)}
        choices.follow("tiny model", calls)
        return inputs
    raise errors[0]


def _telling_outputs(result: Any) -> List[str]:
    """What is no tensor is a cache, whose layout is no part of the model's answer."""
    found = {n: v for n, v in result.items() if torch.is_tensor(v) and not v.isnan().any()}
    if not any(v.is_floating_point() and v.numel() and v.min() < v.max() for v in found.values()):
        raise ValueError("its outputs are constant, or are not numbers.")
    return list(found)


def _can_generate(model: Any, inputs: Inputs) -> bool:
    # Before 5, some of these could by accident. Nobody generates with one.
    if type(model).__name__.endswith("ForMaskedLM"):
        return False
    try:
        return model.can_generate() and not _generate(model, inputs)["logits"].isnan().any()
    except Exception:
        return False


def _forward(model: Any, inputs: Inputs) -> Any:
    with torch.no_grad():
        return model(**_tensors(inputs), return_dict=True)


def _generate(model: Any, inputs: Inputs) -> Dict[str, Any]:
    """Greedy, and with the logits, so that it shows what the cache does to each step."""
    prompt = {name: values for name, values in inputs.items() if name != "decoder_input_ids"}
    result = model.generate(
        **_tensors(prompt),
        max_new_tokens=_NEW_TOKENS,
        do_sample=False,
        num_beams=1,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return {"tokens": result.sequences, "logits": torch.stack(result.logits, dim=1)}


def _tensors(inputs: Inputs) -> Dict[str, Any]:
    # Copies, as some models write into their inputs.
    return {name: torch.tensor(values) for name, values in inputs.items()}
