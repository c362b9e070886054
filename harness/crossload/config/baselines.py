"""An environment's `from:`, which makes it another one with some packages changed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from crossload.catalogue import frameworks
from crossload.core.matrix import Environment
from crossload.environments.requirements import conda_pin, index_options, pin, without_versions
from crossload.util.yaml_nodes import Node, nearest


def read_baseline(settings: Mapping[str, Node], earlier: Mapping[str, Environment]) -> Environment:
    node = settings["from"]
    for key in ("versions", "requirements", "devices"):
        if key in settings:
            settings[key].fail(f"an environment with `from` takes no `{key}`.")
    if not (baseline := earlier.get(node.text())):
        node.fail(f"`{node.text()}` is no environment above this. {nearest(node.text(), earlier)}")
    if baseline.exists or baseline.needs_gpu:
        node.fail("`from` takes an environment that crossload locks, for the CPU.")
    return baseline


def on_top_of(baseline: Environment, own: Environment) -> Environment:
    """`own` has only what its entry says. Which versions it inherits is up to its lock."""
    changed = set(map(frameworks.supplies, own.declared))
    declared = (name for name in baseline.declared if frameworks.supplies(name) not in changed)
    present = {*changed, *(pin(Requirement(line))[0] for line in own.companions)}
    companions = (r for r in map(Requirement, baseline.companions) if pin(r)[0] not in present)
    own_conda = {conda_pin(spec)[0] for spec in own.conda}
    rows = (row for name in changed for row in frameworks.framework(name).releases)
    # The catalogue sets these for some releases only.
    outdated = [item for row in rows for item in row.get("variables", {}).items()]
    variables = dict(item for item in baseline.variables.items() if item not in outdated)
    paths = (path for path in baseline.paths if not _is_replaced(path, changed, own))
    return replace(
        own,
        baseline=baseline,
        changes=tuple(own.declared),
        python=baseline.python if own.python_is_open else own.python,
        declared={**own.declared, **dict.fromkeys(declared)},
        conda=(*(s for s in baseline.conda if conda_pin(s)[0] not in own_conda), *own.conda),
        paths=tuple(dict.fromkeys([*paths, *own.paths])),
        companions=(*map(without_versions, companions), *own.companions),
        variables=variables | dict(own.variables),
        memory=own.memory or baseline.memory,
        unavailable=baseline.unavailable,
        settings=baseline.settings,
        index_options=index_options(baseline),
        overrides=tuple(o for o in baseline.overrides if pin(Requirement(o))[0] not in changed),
        is_whole=baseline.is_whole,
        commit=baseline.commit,
    )


def _is_replaced(path: Path, changed: set[str], own: Environment) -> bool:
    """A project's name is unknown until it is locked. The lock keeps one that is not replaced."""
    if path.suffix == ".whl":
        return frameworks.supplies(path.name.partition("-")[0]) in changed
    return bool(own.paths)
