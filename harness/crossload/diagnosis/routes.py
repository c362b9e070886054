"""Lists the ways to save a model again that fit it. It runs nothing."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from crossload.catalogue import frameworks
from crossload.catalogue.formats import FORMATS, converters, siblings
from crossload.catalogue.interface import Export, Format, Migrate
from crossload.catalogue.registry import plugins
from crossload.core.matrix import CUSTOM
from crossload.core.tasks import FileEdit


@dataclass(frozen=True)
class Subject:
    """What a model is."""

    format: str
    # The format of each of its files, by name. A recipe may have saved any.
    files: Mapping[str, str]
    # The functions of its recipe.
    defined: Collection[str] = ()
    # Where its format could hold anything: the modules of its own classes, and of its parts'.
    modules: Collection[str] = ()
    parts: Collection[str] = ()


def list_edits(files: Mapping[str, str], message: str) -> Iterator[FileEdit]:
    """Those that are meant for a failure with this message."""
    for plugin in plugins().values():
        for entry in (entry for entry in plugin.rewrites if re.search(entry.symptom, message)):
            module = f"{plugin.worker_package}.{entry.worker}"
            for file, name in files.items():
                if name in entry.formats:
                    yield FileEdit(module, file, name, entry.what)


def list_formats(subject: Subject) -> list[str]:
    """Those that the model may go into, its own first."""
    own = FORMATS.get(subject.format)
    if own and own.framework and own.migrate is not Migrate.WHOLE:
        # It is loaded without its classes, which no other format does without.
        return [own.name] if _is_target(own) else []
    has_skeleton = "skeleton" in subject.defined or bool(own and own.weights)
    fitting = [
        name
        for name, entry in FORMATS.items()
        if _is_target(entry) and _holds(entry, subject) and (has_skeleton or not entry.weights)
    ]
    if own and not own.framework:  # Such a format holds any object, as its plugin's others do.
        fitting += [name for name in siblings(own.name) if _is_target(FORMATS[name])]
    again = subject.format in fitting or (subject.format == CUSTOM and "save" in subject.defined)
    return list(dict.fromkeys([*([subject.format] if again else []), *fitting]))


def list_exports(subject: Subject) -> list[Export]:
    return [
        entry
        for plugin in plugins().values()
        for entry in plugin.exports
        if entry.module in subject.modules and converters(subject.format, entry.to)
        if not {*subject.modules, *subject.parts}.intersection(entry.unless)
    ]


def is_for_serving(name: str) -> bool:
    return name in FORMATS and FORMATS[name].migrate is Migrate.SERVING


def _is_target(entry: Format) -> bool:
    return entry.saves and entry.migrate is not Migrate.NEVER


def _holds(entry: Format, subject: Subject) -> bool:
    """A pipeline that ends in a booster is no booster."""
    if entry.framework is None:
        return False
    if (own := FORMATS.get(subject.format)) and own.framework:
        return entry.framework == own.framework
    modules = frameworks.MODULES.get(entry.framework) or [entry.framework.replace("-", "_")]
    return any(module in subject.modules for module in modules)
