"""Keras's layers, activations and optimizers, as the installed release has them."""

from typing import Any, Iterator

from crossload_plugins.tensorflow.worker.suite import layers, optimizers
from crossload_worker.base import choices
from crossload_worker.sdk.suites import Member, SuiteHooks


def members() -> Iterator[Member]:
    yield from layers.members()
    yield from optimizers.members()


def recipe(name: str) -> Any:
    # A reader that has no such optimizer must resume all the same.
    resumes = choices.follow("resumes", name.partition("-")[0] in optimizers.CLASSES)
    return optimizers.Recipe(name) if resumes else layers.Recipe(name)


HOOKS = SuiteHooks(members=members, recipe=recipe)
