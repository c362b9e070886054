"""The operator tests of the writer's onnx package, run by ONNX Runtime."""

from typing import Iterator

import onnx

from crossload_plugins.onnx.worker.suite import operator_tests, values
from crossload_plugins.onnx.worker.suite.recipe import Recipe
from crossload_worker.sdk.suites import Member, SuiteHooks


def members() -> Iterator[Member]:
    tests = operator_tests.list_all()
    for name, test in tests.items():
        operator = name.partition("-")[0]
        left_out = values.why_not_stored(test.model.graph)
        yield Member(name, operator, left_out=left_out, tolerance=test.tolerance)
    tested = {name.partition("-")[0] for name in tests}
    current = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.deprecated}
    for operator in sorted(current - tested):
        yield Member(operator, operator, left_out="the onnx package has no test of it alone")


HOOKS = SuiteHooks(members=members, recipe=Recipe)
