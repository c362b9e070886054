"""Turns what follows --from and --to into the environments of a matrix."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from crossload.catalogue import frameworks
from crossload.catalogue.formats import FORMATS
from crossload.catalogue.interface import Provenance
from crossload.core.matrix import EXPECTED
from crossload.core.sources import Model
from crossload.environments.exports import Wanted, export
from crossload.environments.requirements import Requirements, conda_pin, pin, read_requirements
from crossload.util.errors import UsageError
from crossload.util.names import as_name


@dataclass(frozen=True)
class Spec:
    packages: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()
    requirements: Path | None = None
    python: str | None = None
    # What to name it by, where its file's name would say too little.
    label: str | None = None
    # Its file was found by crossload, and need not list all that the model records.
    completes: bool = False
    # What the user should be told of it.
    notes: tuple[str, ...] = field(default=(), compare=False)

    @property
    def listed(self) -> Requirements:
        if not (file := self.requirements):
            return Requirements()
        return read_requirements(export(file, file.parent, Wanted()).requirements)

    @property
    def named(self) -> list[Requirement]:
        if file := self.requirements:
            pins = map(conda_pin, export(file, file.parent, Wanted()).conda)
            from_conda = (Requirement(f"{name}=={v}" if v else name) for name, v in pins)
            return [*self.listed.named, *from_conda]
        return list(map(Requirement, self.packages))

    @property
    def is_pinned(self) -> bool:
        return all(pin(requirement)[1] for requirement in self.named)


def parse_spec(text: str, flag: str) -> Spec:
    # `numpy == 2.0, scipy` is two, and `numpy>=1,<2` one.
    words = re.split(
        r",?\s+|,(?=[A-Za-z][^\]]*(?:\[|$))", re.sub(r"\s*([=<>!~]=+|[<>])\s*", r"\1", text.strip())
    )
    packages = list[str]()
    paths = list[Path]()
    files = list[Path]()
    python = None
    for word in [text] if os.path.isfile(text) else words:
        path = Path(os.path.abspath(os.path.expanduser(word)))
        if match := re.fullmatch(r"python==?(3\.\d+)(\.\d+|\.\*)?", word):
            python = match[1]
        elif path.is_file():
            (paths if path.suffix == ".whl" else files).append(path)
        elif path.is_dir() and ("/" in word or word == "."):
            paths.append(path)
        else:
            packages.append(_requirement(word, flag))
    if files and (packages or paths or files[1:]):
        raise UsageError(f"{flag} {text}: give packages or one requirements file, and not both.")
    if not (packages or paths or files or (python and flag == "--to")):
        raise UsageError(f"{flag} {text} names no package.")
    return Spec(tuple(packages), tuple(paths), next(iter(files), None), python)


def recorded_spec(recorded: Provenance, label: str) -> Spec:
    """The environment that wrote the model, where the file says which."""
    python = recorded.python and ".".join(recorded.python.split(".")[:2])
    if recorded.requirements:
        return Spec(requirements=recorded.requirements, python=python)
    if not next(iter(recorded.packages.values()), None):
        example = next(iter(recorded.packages), "NAME")
        raise UsageError(
            f"{label} does not record which version wrote it.\nSay where it is known to be right "
            f"with --from {example}==VERSION, or give its right outputs with --expected."
        )
    return Spec(tuple(recorded.requested[:1]), python=python)


def names(specs: Sequence[Spec], recorded: Provenance) -> dict[Spec, str]:
    """The shortest kind of name that tells them all apart."""
    distinct = list(dict.fromkeys(specs))
    for detail in range(2):
        found = [_name(spec, detail, recorded) for spec in distinct]
        if len({*found, EXPECTED.name}) > len(distinct):
            return dict(zip(distinct, found, strict=True))
    return {spec: f"{found[n][:90]}-{n + 1}" for n, spec in enumerate(distinct)}


def environment_entry(
    spec: Spec, first: Spec, model: Model, recorded: Provenance, decoders: Sequence[str]
) -> dict[str, object]:
    """A requirements file is whole, but for the decoders. Packages get all that the model needs."""
    named = {pin(requirement)[0] for requirement in spec.named}
    entry = FORMATS.get(model.format)
    if entry and entry.framework and named.intersection(entry.other_runtimes):
        named.add(entry.framework)
    companions = [r for r in recorded.requested if pin(Requirement(r))[0] not in named]
    if spec.requirements and not spec.completes:
        companions = []
    present = named | {pin(Requirement(line))[0] for line in companions}
    companions += [name for name in decoders if name not in present]
    keeps_python = recorded.holds_bytecode or (entry and entry.holds_bytecode)
    if keeps_python and spec.is_pinned and not spec.python and not spec.requirements:
        companions.append(f"python=={_python(first, recorded)}")
    return as_written(spec) | {"companions": companions}


def is_change(spec: Spec, baseline: Spec, model: Model) -> bool:
    """A file is whole. So is another runtime, which would not be used beside the baseline's."""
    if spec == baseline or spec.requirements:
        return False
    entry = FORMATS.get(model.format)
    if not (entry and entry.framework and entry.other_runtimes):
        return True
    runtimes = {entry.framework, *entry.other_runtimes}
    old, new = (runtimes & {pin(r)[0] for r in side.named} for side in (baseline, spec))
    return new <= (old or {entry.framework})


def as_written(spec: Spec) -> dict[str, object]:
    packages = [*spec.packages, *spec.paths]
    return {"python": spec.python, "packages": packages, "requirements": spec.requirements}


def _python(spec: Spec, recorded: Provenance) -> str:
    pins = (pin(requirement) for requirement in spec.named)
    known = (
        frameworks.FRAMEWORKS[n].release(str(v))
        for n, v in pins
        if v and n in frameworks.FRAMEWORKS
    )
    own = spec.python or spec.listed.python
    return own or recorded.python or next((r.python for r in known), frameworks.DEFAULT_PYTHON)


def _name(spec: Spec, detail: int, recorded: Provenance) -> str:
    if spec.label:
        return as_name(f"{spec.label}-baseline" if detail and spec.completes else spec.label)
    if spec.requirements and spec.requirements == recorded.requirements:
        return "as-logged"
    if file := spec.requirements:
        return as_name(f"{file.parent.name}-{file.stem}" if detail else file.stem)
    parts = [f"{r.name}-{v}" if (v := pin(r)[1]) else r.name for r in spec.named]
    parts += [path.stem for path in spec.paths]
    parts += [f"python-{spec.python}"] if spec.python else []
    return as_name("-".join(parts if detail else parts[:1]))


def _requirement(word: str, flag: str) -> str:
    if "/" in word or word.endswith((".txt", ".in", ".whl", ".lock", ".toml", ".yml", ".yaml")):
        raise UsageError(f"{flag} {word}: there is no such file.")
    try:
        requirement = Requirement(word)
    except InvalidRequirement:
        requirement = None
    if requirement is None or word[0].isdigit():
        raise UsageError(
            f"{flag}: `{word}` is not a package or a file. Write it as in scikit-learn==1.5.2."
        )
    for name, entry in frameworks.FRAMEWORKS.items():
        if requirement.name in entry.modules and requirement.name != name:
            raise UsageError(
                f"{flag}: {requirement.name} is installed as {name}{requirement.specifier}."
            )
    return word
