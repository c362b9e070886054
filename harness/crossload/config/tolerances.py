"""`tolerance:`, on a case or on a conversion."""

from crossload.core.matrix import Tolerance
from crossload.util.yaml_nodes import Node

_KEYS = ("rtol", "atol", "top_k", "cosine", "outside", "shape_only")


def read_tolerance(node: Node, shared: bool = False, nested: bool = False) -> Tolerance:
    settings = node.keys(_KEYS if nested else [*_KEYS, "outputs"])
    outputs = settings.pop("outputs").pairs() if "outputs" in settings else []
    shape_only = "shape_only" in settings and settings["shape_only"].boolean()
    by_rows = [key for key in ("top_k", "cosine") if key in settings]
    unused = set(settings) - {"shape_only"} if shape_only else {"rtol", "atol"} & set(settings)
    if unused and (shape_only or by_rows):
        instead = "shape_only" if shape_only else by_rows[0]
        node.fail(f"`{instead}` takes the place of `{min(unused)}`. Keep one of the two.")
    numbers = {
        k: settings[k].number() for k in ("rtol", "atol", "cosine", "outside") if k in settings
    }
    if not 0 < numbers.get("cosine", 1) <= 1:
        settings["cosine"].fail("`cosine` must be above 0 and at most 1, as in 0.999.")
    if numbers.get("outside", 0) >= 1:
        settings["outside"].fail("`outside` is a share below 1: write 0.05 for 5%.")
    return Tolerance(
        rtol=numbers.get("rtol"),
        atol=numbers.get("atol"),
        outputs={key.text(): read_tolerance(value, shared, nested=True) for key, value in outputs},
        shared=shared,
        top_k=settings["top_k"].integer(1, 10**9) if "top_k" in settings else None,
        cosine=numbers.get("cosine"),
        outside=numbers.get("outside"),
        shape_only=shape_only,
    )
