"""Every module of torch.nn, and every optimizer and learning-rate scheduler."""

from contextlib import suppress
from typing import Any, Iterator

from crossload_plugins.torch.worker.suite import checkpoints, modules
from crossload_worker.sdk.suites import Member, SuiteHooks

# Optimizers and torch.export would import these in each step. Old releases lack them.
with suppress(ImportError):
    import torch._dynamo
    import torch._export.serde.serialize
    import torch.export._trace  # noqa: F401


def members() -> Iterator[Member]:
    yield from modules.members()
    yield from checkpoints.members()


def recipe(name: str) -> Any:
    # By its name alone, as a reader may not have the class.
    return checkpoints.Checkpoint(name) if "." in name.split("-")[0] else modules.recipe(name)


HOOKS = SuiteHooks(members=members, recipe=recipe)
