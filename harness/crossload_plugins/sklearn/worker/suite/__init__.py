"""Every estimator of the installed scikit-learn, fitted and asked all that it can answer."""

from typing import Any, Dict, Iterator, Optional

from crossload_plugins.sklearn.worker.suite import calls, composites, data, plans, settings
from crossload_worker.base import choices
from crossload_worker.sdk.suites import Member, SuiteHooks


def _plans(estimator: str) -> Dict[str, plans.Plan]:
    further = {**settings.of(estimator), **composites.of(estimator)}
    named = {f"{estimator}-{suffix}": plan for suffix, plan in further.items()}
    return {estimator: plans.Plan(estimator), **named}


def members() -> Iterator[Member]:
    return (Member(name, estimator) for estimator in plans.CLASSES for name in _plans(estimator))


class Recipe:
    """A reader needs only the writer's choices, and may have neither the class nor the setting."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._fitted: Optional[plans.Fitted] = None

    def inputs(self) -> Dict[str, Any]:
        """Only fitting shows which data it takes."""
        fitted = self._fit()
        return data.inputs(fitted.rows, fitted.target)

    def build(self) -> Any:
        return self._fit().model

    def infer(self, model: Any, inputs: Dict[str, Any]) -> calls.Outputs:
        rows = choices.follow("rows", self._fitted.rows if self._fitted else "")
        given = dict(inputs, x=data.as_given(rows, inputs["x"]))
        own = {} if choices.is_settled("methods") else calls.find(model, given)
        return calls.run(model, choices.follow("methods", own), given)

    def _fit(self) -> plans.Fitted:
        if not self._fitted:
            self._fitted = plans.fit(_plans(self._name.partition("-")[0])[self._name])
        return self._fitted


HOOKS = SuiteHooks(members=members, recipe=Recipe)
