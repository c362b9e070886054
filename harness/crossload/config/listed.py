"""An environment's `requirements:`, with its `ref`, `extras` and `groups`."""

from collections.abc import Mapping

from crossload.environments.commits import Checkout, find_commit
from crossload.environments.exports import Exported, Wanted, export, is_project_lock
from crossload.environments.refs import requirements_at
from crossload.environments.requirements import read_requirements
from crossload.util.errors import UsageError
from crossload.util.yaml_nodes import Node

KEYS = ("requirements", "ref", "extras", "groups")


def read_ref(settings: Mapping[str, Node]) -> Checkout | None:
    if "ref" not in settings or "requirements" not in settings:
        return None
    node, ref = settings["requirements"], settings["ref"].text()
    try:
        return Checkout(find_commit(node.location(), ref))
    except UsageError as error:
        node.fail(str(error))


def read_listed(settings: Mapping[str, Node], checkout: Checkout | None) -> Exported | None:
    if not (node := settings.get("requirements")):
        for key in (key for key in KEYS if key in settings):
            settings[key].fail(f"`{key}` goes with `requirements`.")
        return None
    ref = checkout.commit.ref if checkout else None
    path = node.location() if ref else node.path()
    chosen = {k: [item.text() for item in settings[k].each()] for k in KEYS[2:] if k in settings}
    if chosen and not is_project_lock(path):
        node.fail("`extras` and `groups` are for uv.lock, poetry.lock and pylock.toml.")
    try:
        path = requirements_at(checkout, path) if checkout else path
        found = export(path, node.file.parent, Wanted(**chosen))
    except UsageError as error:
        node.fail(str(error))
    listed = read_requirements(found.requirements)
    if not listed.lines and not found.conda:
        node.fail(f"{node.text()} lists no package. Did its export fail?")
    if ref and listed.has_paths:
        node.fail(f"{node.text()} names a local package, which `ref` cannot take from {ref}.")
    return found
