"""A case's `serve:`, which names the team's own function."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from crossload.config.inputs import read_inputs
from crossload.core.matrix import Case
from crossload.core.sources import InputFile
from crossload.util.yaml_nodes import Node

# The function does all of this itself.
_NEEDLESS = ("recipe", "call", "convert", "cache", "cast", "format")


def with_service(case: Case, settings: Mapping[str, Node]) -> Case:
    """With the function's code, unless that is to come from an installed package."""
    node = settings["serve"]
    if not is_function_name(node.text()):
        node.fail(f"`serve` takes MODULE:FUNCTION, as in app.scoring:predict, not `{node.text()}`.")
    for key in (key for key in _NEEDLESS if key in settings):
        settings[key].fail(f"a case with `serve` takes no `{key}`.")
    if "inputs" in settings and not case.skip:
        for name, given in read_inputs(settings["inputs"]).items():
            if name or not isinstance(given, InputFile) or given != InputFile(given.source):
                settings["inputs"].fail("`serve` is given one file or folder, with no settings.")
    code = case.code
    listed = [folder for path in code.modules for folder in (path, path.parent)]
    service = find_service(node.text(), [*listed, code.root])
    if service is None:
        return case
    return replace(case, code=replace(code, files=(*code.files, service), service=service))


def is_function_name(text: str) -> bool:
    module, _, function = text.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), *function.split(".")))


def find_service(text: str, folders: Sequence[Path]) -> Path | None:
    """Find the top-level module or package of a function, in these folders or in their src/."""
    parts = text.partition(":")[0].split(".")
    for root in (place for folder in folders for place in (folder, folder / "src")):
        module = root.joinpath(*parts)
        if (module / "__init__.py").is_file():
            return root / parts[0]
        if module.with_suffix(".py").is_file():
            return root / parts[0] if parts[1:] else module.with_suffix(".py")
    return None
