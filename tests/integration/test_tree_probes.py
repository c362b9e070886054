"""The leaves that probes reach in real models, as the frameworks themselves count them."""

import json

import pytest

from saved import save
from support import run_plainly

pytestmark = pytest.mark.thorough
PACKAGES = ["xgboost==1.7.6", "lightgbm==3.3.5", "scikit-learn==1.3.2", "pandas==2.1.4"]


def test_coverage_is_the_frameworks_own_count_and_nearly_full(new_project):
    saved = save(new_project(own_locks=True), "tree_models.py", PACKAGES, PACKAGES)
    run = saved.run(a={"model": "models/*.pkl", "readers": "old"})
    assert run.status == 0, run
    reported = {cell["case"]: cell["coverage"] for cell in run.cells.values()}
    counted = json.loads(run_plainly(saved.project, "train.py", PACKAGES).splitlines()[-1])
    assert reported == counted
    assert len(counted) == 8
    assert counted["a-large"]["of"] > 15_000
    assert all(each["reached"] >= 0.95 * each["of"] for each in counted.values()), counted
