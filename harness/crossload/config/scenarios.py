"""A case's `cache:`."""

from collections.abc import Mapping

from crossload.config.sources import read_recipe
from crossload.config.variants import read_variables
from crossload.core.matrix import Scenario
from crossload.core.scenarios import KINDS, PLAIN
from crossload.util.yaml_nodes import Node

_EXAMPLES = {"recipe": "other.py", "variables": '{SCALE: "3"}'}


def read_scenarios(node: Node, case: Mapping[str, Node]) -> tuple[Scenario, ...]:
    """`true`, names, or names with their settings: one mapping, or a list of any of these."""
    if not node.is_mapping and len(node.each()) == 1 and node.each()[0] is node:
        if node.text().lower() in ("false", "no", "off"):
            return ()
        if node.text().lower() in ("true", "yes", "on"):
            _check(node, case)
            return (Scenario(PLAIN),)
    _check(node, case)
    found: dict[str, Scenario] = {}
    for item in node.each():
        for key, settings in item.pairs() if item.is_mapping else [(item, None)]:
            if key.text() in found:
                key.fail(f"the scenario `{key.text()}` is listed twice.")
            found[key.text()] = _scenario(key, settings, case["recipe"])
    if not found:
        node.fail("`cache` is empty. Write `true`, or list scenarios.")
    return tuple(found.values())


def _check(node: Node, case: Mapping[str, Node]) -> None:
    if "recipe" not in case or "writers" not in case:
        node.fail("`cache` needs a `recipe:` that compiles the model, and `writers:` to run it in.")
    if any(item.is_mapping for item in case["writers"].each()):
        node.fail("a compile cache is never published, so its writers cannot be `stored`.")
    for key in ("convert", "expected"):
        if key in case:
            node.fail(f"a case cannot have both `cache` and `{key}`. Make it two cases.")


def _scenario(key: Node, settings: Node | None, own: Node) -> Scenario:
    name = key.choice(KINDS, "scenario")
    needed = KINDS[name].needs
    given = settings.keys(["variables", *filter(None, [needed])]) if settings else {}
    if needed and needed not in given:
        key.fail(f"`{name}` needs `{needed}`, as in {name}: {{{needed}: {_EXAMPLES[needed]}}}.")
    recipe = read_recipe(given["recipe"]) if "recipe" in given else None
    if recipe and (recipe == own.path() or (KINDS[name].both and recipe.stem == own.path().stem)):
        given["recipe"].fail("the second recipe must be another file, with another name.")
    variables = read_variables(given["variables"]) if "variables" in given else {}
    return Scenario(name, variables, recipe)
