"""What makes two steps the same, so that work is never repeated and stale work never reused."""

import platform
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

from crossload.core.matrix import Record
from crossload.core.sources import Model
from crossload.core.steps import Bundle, Step
from crossload.environments.lock import Lock
from crossload.execution import worker_client
from crossload.execution.snapshot import Snapshot
from crossload.util.hashing import hash_value


def request_key(step: Step, lock: Lock, snapshot: Snapshot, needs: Mapping[str, Bundle]) -> str:
    """Artifacts are found by this. It must stay the same from one crossload to the next."""
    model, origin = step.case.model, step.origin
    if model and isinstance(origin, Model):
        model = origin
    published = origin.model if isinstance(origin, Record) else None
    return hash_value(
        {
            **({"model": [model.path.name, step.case.options]} if model else {}),
            **({"published": published} if published else {}),
            **{name: extra for name, extra in step.extras.items() if extra},
            **({"settings": step.settings} if step.settings else {}),
            "action": step.action,
            "format": step.format,
            "seed": step.case.seed,
            "environment": lock.digest,
            "variables": step.environment.variables,
            "code": snapshot.key,
            "needs": {name: bundle.digest for name, bundle in needs.items()},
        }
    )


def conditions_key(step: Step, beneath: str) -> str:
    """What else could change the outcome of a read. `beneath` is its runtime, and its GPUs."""
    limits = [step.case.timeout, step.environment.memory]
    return hash_value([_machine(), beneath, worker_client.variables(step.environment), limits])


@cache
def _machine() -> str:
    return hash_value([worker_digest(), processor()])


@cache
def worker_hash() -> str:
    return hash_value(worker_digest())


def worker_digest() -> dict[str, str]:
    return {name: sha256(content).hexdigest() for name, content in worker_client.source().items()}


def processor() -> list[str]:
    """Frameworks choose their kernels by its features."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text(errors="replace").splitlines() if info.exists() else []
    wanted = ("vendor_id", "flags", "Features")
    return [platform.machine(), *sorted({line for line in lines if line.startswith(wanted)})]
