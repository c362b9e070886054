"""The scikit-learn wrapper that saved a booster, which is what its service loads."""

import json
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any, Dict, Iterator, Optional

import xgboost

from crossload_plugins.xgboost.worker import adapter
from crossload_worker.base import choices, scope
from crossload_worker.base.journal import loading
from crossload_worker.sdk.hooks import Unsupported
from crossload_worker.sdk.signatures import Call

_BY_TYPE = {"classifier": "XGBClassifier", "regressor": "XGBRegressor", "ranker": "XGBRanker"}


def further_calls(booster: Any, inputs: Any) -> Iterator[Call]:
    name = _find_class(booster)
    if name:
        methods = ["predict", "predict_proba"] if name.endswith("Classifier") else ["predict"]
        # Before 1.0 a file has no classes, so a loaded classifier cannot give labels.
        for method in methods if booster.attr("scikit_learn") else methods[-1:]:
            yield Call(f"{name}.{method}", partial(_call, name, method, booster, inputs))
    if _stopped_early(booster):
        yield Call("predict at best_iteration", partial(_predict_at_best, booster, inputs))


def _stopped_early(booster: Any) -> bool:
    """Before 2.0 every booster has a best iteration. A linear one cannot go back to it."""
    best = booster.attr("best_iteration")
    if not best or "".join(booster.get_dump()[:1]).startswith("bias:"):
        return False
    return (
        not hasattr(booster, "num_boosted_rounds") or int(best) + 1 < booster.num_boosted_rounds()
    )


def _find_class(booster: Any) -> Optional[str]:
    saved = json.loads(booster.attr("scikit_learn") or "{}")
    if saved:
        name = saved.get("type", "")
        return name if hasattr(xgboost, name) else _BY_TYPE.get(saved.get("_estimator_type"))
    # Before 1.0 a file does not say what saved it. Early stopping is where that makes a difference.
    with open(booster.file, "rb") as file:
        head = file.read(512)
    is_before_1 = not head.startswith(b"{") and head[20:28] == bytes(8)
    if is_before_1 and booster.attr("best_iteration"):
        return "XGBClassifier" if b"binary:" in head or b"multi:" in head else "XGBRegressor"
    return None


@lru_cache(maxsize=None)
def _load(name: str, path: str) -> Any:
    if not find_spec("sklearn"):
        raise Unsupported("there is no scikit-learn, so only the Booster ran")
    with loading():
        wrapper = getattr(xgboost, name)()
        wrapper.load_model(path)
    return wrapper


def _call(name: str, method: str, booster: Any, inputs: Any) -> Dict[str, Any]:
    wrapper = _load(name, booster.file)
    given = adapter.rows_for(booster, inputs)
    # A release that loses the columns' names still gets the service's frame.
    if not choices.follow("XGBoost takes a frame", adapter.takes_frame(booster, given)):
        given = getattr(given, "values", given)
    if adapter.has_categories(given):
        wrapper.enable_categorical = True
    scope.called(f"{name}.{method}")
    return {method: getattr(wrapper, method)(given)}


def _predict_at_best(booster: Any, inputs: Any) -> Dict[str, Any]:
    if tuple(map(int, xgboost.__version__.split(".")[:2])) >= (1, 4):
        trees: Dict[str, Any] = {"iteration_range": (0, int(booster.attr("best_iteration")) + 1)}
    else:
        trees = {"ntree_limit": int(booster.attr("best_iteration")) + 1}
    return {"at_best_iteration": booster.predict(adapter.as_matrix(booster, inputs), **trees)}
