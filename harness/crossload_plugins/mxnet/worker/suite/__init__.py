"""Gluon's layers and recurrent cells, as the installed release has them."""

from typing import Any, Dict, Iterator

import mxnet as mx
import numpy as np

from crossload_plugins.mxnet.worker.suite import arguments, blocks
from crossload_worker.base import choices
from crossload_worker.sdk.suites import Member, SuiteHooks

_BASES = ("Block", "HybridBlock", "HybridRecurrentCell", "ModifierCell", "RecurrentCell")
_LEFT_OUT = {
    **dict.fromkeys(_BASES, "it is a base class"),
    "SparseEmbedding": "it cannot run without a Trainer, which no file holds",
    "SymbolBlock": "it is what every gluon-export is loaded as",
}
_TRAINING, _TESTING = 0, 1
_STEPS, _RATE = 3, 0.03


def members() -> Iterator[Member]:
    for name, cls in blocks.CLASSES.items():
        if name in _LEFT_OUT:
            yield Member(name, name, left_out=_LEFT_OUT[name])
            continue
        formats = None if issubclass(cls, mx.gluon.HybridBlock) else ["gluon-parameters"]
        yield from (Member(member, name, formats) for member in arguments.variants(name, cls))


class Recipe:
    def __init__(self, member: str) -> None:
        self._member = member
        self._name = member.partition("-")[0]

    def inputs(self) -> Dict[str, Any]:
        return {"x": self._draw(_TESTING)}

    def skeleton(self) -> Any:
        return blocks.model(self._name, self._arguments())

    def build(self) -> Any:
        model, x = self.skeleton(), blocks.array(self._draw(_TRAINING))
        model.initialize(mx.init.Uniform(0.3))
        trainer = mx.gluon.Trainer(model.collect_params(), "adam", {"learning_rate": _RATE})
        for _ in range(_STEPS):
            with mx.autograd.record():
                loss = ((model(x) - 1) ** 2).mean()
            loss.backward()
            trainer.step(1, ignore_stale_grad=True)
        # Reading them also waits for MXNet's errors, which would be put down to inference.
        if not all(np.isfinite(p.data().asnumpy()).all() for p in model.collect_params().values()):
            raise FloatingPointError("training gave it parameters that are not finite.")
        return model

    def _arguments(self) -> arguments.Arguments:
        """A reader takes the writer's, whatever its own release would have chosen."""
        own: arguments.Arguments = {}
        if not choices.is_settled("arguments"):
            own = arguments.variants(self._name, blocks.CLASSES[self._name])[self._member]
        return choices.follow("arguments", own)

    def _draw(self, seed: int) -> Any:
        random, shape = np.random.RandomState(seed), arguments.input_shape(self._name)
        if "Embedding" in self._name:
            return random.randint(0, arguments.TOKENS, shape).astype("float32")
        return random.normal(size=shape).astype("float32")


HOOKS = SuiteHooks(members=members, recipe=Recipe)
