"""The modules of torch.nn. A saved file holds only PyTorch's own classes."""

from typing import Any, Dict, Iterator, List

import torch
from torch import nn

from crossload_plugins.torch.worker import adapter
from crossload_plugins.torch.worker.suite import arguments, feeding, variants
from crossload_worker.base import choices, scope
from crossload_worker.sdk.suites import Member

_STEPS = 3
# Only these keep a module's other methods. The graphs hold `forward` alone.
_EAGER = ["torch-state-dict", "torch-module"]
_FORMATS = [*_EAGER, "torchscript"]
if hasattr(getattr(torch, "export", None), "save"):
    _FORMATS.append("torch-export")
_METHOD = "-method-"


def members() -> Iterator[Member]:
    for subject, kind in variants.public_classes(nn, nn.Module).items():
        if kind.forward is nn.Module.forward:
            reason = "it is a base class or a container, with no forward of its own"
            yield Member(subject, subject, _FORMATS, left_out=reason)
            continue
        for name in [subject, *_with_settings(subject)]:
            yield Member(name, subject, _FORMATS)
        for method in _other_methods(kind):
            yield Member(subject + _METHOD + method, subject, _EAGER)


def recipe(name: str) -> "Forward":
    subject, _, method = name.partition(_METHOD)
    return OtherMethod(subject, method) if method else Forward(name)


def _with_settings(subject: str) -> Iterator[str]:
    # A lazy module turns into the plain one, which has the settings.
    parameters = {} if subject.startswith("Lazy") else arguments.parameters(subject)
    suffixes = variants.settings(parameters, arguments.choices(subject))
    return variants.accepted(
        subject, suffixes, lambda n: arguments.construct(n, arguments.choose(n))
    )


def _other_methods(kind: Any) -> List[str]:
    """Such as `log_prob`, which takes the input alone and gives a tensor."""
    methods = {name: f for name, f in vars(kind).items() if name != "forward" and name[0] != "_"}
    hints = {name: getattr(method, "__annotations__", {}) for name, method in methods.items()}
    wanted = {"input": torch.Tensor, "return": torch.Tensor}
    return sorted(name for name in methods if hints[name] == wanted)


class Forward:
    """It has no `infer`, so each format calls the module in its own way."""

    def __init__(self, name: str) -> None:
        self._name = name

    def inputs(self) -> feeding.Inputs:
        return feeding.find(variants.parse(self._name)[0], self.skeleton)

    def skeleton(self) -> Any:
        if "arguments" not in choices.made:
            choices.follow("arguments", arguments.choose(self._name))
        return arguments.construct(self._name, choices.made["arguments"])

    def build(self) -> Any:
        module = self.skeleton()
        given = [torch.from_numpy(values) for values in self.inputs().values()]
        # This sizes a lazy module, and moves running statistics.
        module(*given)
        if list(module.parameters()):
            optimizer = torch.optim.Adam(module.parameters(), lr=0.05)
            for _ in range(_STEPS):
                outputs = feeding.floats(module(*given))
                losses = [(out - torch.randn_like(out)).square().mean() for out in outputs]
                torch.stack(losses).sum().backward()
                optimizer.step()
                optimizer.zero_grad()
        return module.eval()


class OtherMethod(Forward):
    def __init__(self, subject: str, method: str) -> None:
        super().__init__(subject)
        self._method = method

    def infer(self, module: Any, inputs: Dict[str, Any]) -> Any:
        with torch.no_grad():
            return scope.call(module, self._method, adapter.tensor(next(iter(inputs.values()))))
