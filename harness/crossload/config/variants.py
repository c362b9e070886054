"""An environment's `devices`, `variants` and settings: the same release, run in other ways."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from crossload.catalogue import frameworks
from crossload.catalogue.registry import plugins
from crossload.core.matrix import CPU, CUDA, Environment
from crossload.util.names import checked_name
from crossload.util.yaml_nodes import Node

KEYS = ("threads", "onednn", "optimization", "precision", "variables")
_CHOICES = {
    "optimization": ("none", "basic", "extended", "all"),
    "precision": ("float16", "bfloat16"),
}
# Some frameworks read these as they are imported. The others are told by their adapters.
_ONEDNN = [name for plugin in plugins().values() for name in plugin.onednn_variables]


def expand_variants(
    bases: Sequence[Environment], settings: Mapping[str, Node], platform: str
) -> Iterator[Environment]:
    """Each on each of its devices: as it is, and then in each variant."""
    pairs = settings["variants"].pairs() if "variants" in settings else []
    for key, node in pairs:
        if not node.pairs():
            key.fail(f"the variant `{key.text()}` needs one of: {', '.join(KEYS)}.")
    for base in _place_on_devices(bases, settings["devices"]) if "devices" in settings else bases:
        if base.needs_gpu and not base.exists and platform != "linux-64":
            base = replace(base, unavailable=f"the catalogue has no CUDA builds for {platform}")
        yield (plain := _with_settings(base, settings))
        for key, node in pairs:
            variant = _with_settings(plain, node.keys(KEYS))
            yield replace(variant, name=f"{base.name}-{checked_name(key)}", variant_of=base.name)


def read_variables(node: Node) -> dict[str, str]:
    for key, value in node.pairs():
        if not re.fullmatch(r"[A-Za-z_]\w*", key.text()) or not isinstance(value.raw.value, str):
            key.fail('`variables` maps names to single values, as in TZ: "UTC".')
    return {key.text(): value.raw.value for key, value in node.pairs()}


def _with_settings(environment: Environment, given: Mapping[str, Node]) -> Environment:
    variables = dict(environment.variables)
    settings = environment.settings
    if "threads" in given:
        variables["OMP_NUM_THREADS"] = str(given["threads"].integer(1, 1024))
    if "onednn" in given:
        settings = replace(settings, onednn=given["onednn"].boolean())
        variables |= dict.fromkeys(_ONEDNN, "1" if settings.onednn else "0")
    if level := given.get("optimization"):
        settings = replace(settings, optimization=level.choice(_CHOICES[level.label], "level"))
    if dtype := given.get("precision"):
        settings = replace(settings, precision=dtype.choice(_CHOICES[dtype.label], "precision"))
    if "variables" in given:
        variables |= read_variables(given["variables"])
    return replace(environment, variables=variables, settings=settings)


def _place_on_devices(bases: Sequence[Environment], node: Node) -> Iterator[Environment]:
    """A list of devices, or for each device the versions that run on it."""
    pairs = node.pairs() if node.is_mapping else [(item, None) for item in node.each()]
    if not pairs:
        node.fail("`devices` is empty.")
    chosen = {key.choice((CPU, CUDA), "device"): _among(bases, value) for key, value in pairs}
    for base in bases:
        if base in chosen.get(CPU, ()):
            yield base
        if base in chosen.get(CUDA, ()):
            # With no namesake on the CPU, the entry's key selects it.
            family = base.family or (None if CPU in chosen else base.name)
            yield replace(_on_cuda(base, node), family=family)


def _among(bases: Sequence[Environment], versions: Node | None) -> Sequence[Environment]:
    if versions is None:
        return bases
    if not versions.each():
        versions.fail(f'`{versions.label}` needs the versions that run on it, or "*" for all.')
    chosen = []
    for item in versions.each():
        found = [b for b in bases if fnmatchcase(b.name.removeprefix(f"{b.family}-"), item.text())]
        chosen += found or item.fail(f"`{item.text()}` matches none of the `versions`.")
    return chosen


def _on_cuda(base: Environment, node: Node) -> Environment:
    settings = replace(base.settings, device=CUDA)
    unavailable = base.unavailable
    placed = replace(base, name=f"{base.name}-{CUDA}", settings=settings)
    if base.exists:
        return placed
    entries = [(frameworks.framework(name), version) for name, version in base.declared.items()]
    if entries and all(e.name in frameworks.FRAMEWORKS and not e.cuda for e, _ in entries):
        offered = ", ".join(name for name, entry in frameworks.FRAMEWORKS.items() if entry.cuda)
        node.fail(f"{base.name} has no package with a CUDA variant. These have one: {offered}.")
    for entry, version in entries:
        if entry.cuda and version and not entry.cuda_build(version):
            unavailable = f"the catalogue has no CUDA build of {entry.name} {version}"
    if base.family and not unavailable:
        placed = _as_cuda_build(placed, frameworks.framework(base.family))
    return replace(placed, unavailable=unavailable)


def _as_cuda_build(member: Environment, entry: frameworks.Framework) -> Environment:
    """It is asked for by its own name: some releases have no build for the CPU."""
    version = member.declared[entry.name]
    if not version or not (build := entry.cuda_build(version)):
        return member
    cpu = entry.release(str(version))
    packages = (line for line in member.packages if line not in cpu.packages[: len(entry.packages)])
    conda = tuple(spec for spec in member.conda if entry.packages or spec not in cpu.conda)
    return replace(member, packages=(build.packages[0], *packages), conda=conda)
