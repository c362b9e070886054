import json
from dataclasses import fields, replace

from crossload import config
from crossload.core.findings import Cause, Coverage, Effect, Metric
from crossload.core.outcomes import CacheStats
from crossload.core.results import CacheUse, Result
from crossload.core.scope import Scope
from crossload.core.verdicts import Verdict
from crossload.planning.plan import plan
from crossload.project.packed_results import pack, unpack

# These are worked out after results are recalled.
LATER = {"waiver", "lapsed", "uncovered", "costs"}
TEXT = "caf\xe9 \x00\udc80\r\n"


def test_every_field_of_a_result_comes_back_as_it_was(project):
    first, second = plan(config.load(project.cases({"a": ""}).root / "matrix.yaml"))
    stats = CacheStats("", 1, 2, 3, 0.5)
    full = Result(
        first,
        Verdict.MISMATCH,
        **dict.fromkeys(("message", "log", "backend", "quotable", "phase", "counterexample"), TEXT),
        **dict.fromkeys(("weak", "cached", "synthetic", "is_set_aside"), True),
        **dict.fromkeys(("warnings", "unlabelled", "unmatched"), (TEXT,)),
        **{name: {"y": TEXT} for name in ("measures", "device", "differences")},
        max_abs=float("inf"),
        floor_ratio=0.1 + 0.2,
        seconds=1 / 3,
        control=Verdict.MATCH,
        cache=CacheUse([stats], [replace(stats, hits=7)]),
        errors={None: 3, -2: 1},
        scope=Scope(["infer"], 8, ["y"], {"numpy": ["1", None]}, ["a"], ["b"], ["c"], ["d"]),
        metric=Metric("auc", 0.5, None),
        effect=Effect([TEXT], [3], [{"x": "1"}]),
        coverage=Coverage("leaves", 1, 2),
        cause=Cause(TEXT, "a=1"),
    )
    assert {f.name for f in fields(Result) if getattr(full, f.name) == f.default} == LATER
    for results in ([full, replace(full, cell=second, seconds=2)], [Result(first, Verdict.MATCH)]):
        packed = json.loads(json.dumps(pack(results)))
        found = unpack(packed, {cell.id: cell for cell in (first, second)})
        assert (len(packed), found) == (1, results)
        assert found[0].verdict is results[0].verdict
