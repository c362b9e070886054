"""Runs what no adapter can: the models in a dict, a list or a tuple, or else nothing."""

import copy
from contextlib import suppress
from functools import partial
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import adapters, arrays, results, tables
from crossload_worker.sdk.signatures import Call, InputError, Runner
from crossload_worker.sdk.trees.coverage import Coverage, ensembles_of, unrecorded
from crossload_worker.sdk.trees.nodes import Ensemble
from crossload_worker.sdk.trees.probes import Probes

# A larger one is data, such as a vocabulary, and is compared as one output.
_MAX_ITEMS = 200
# The output of what has no other.
_LOADED = {"loaded": True}


def runner(holder: Any) -> Runner:
    parts = dict(_walk(holder, ""))
    models = {name: part for name, part in parts.items() if adapters.find_caller(part)}
    values = {name: part for name, part in parts.items() if name not in models}
    runners = {name: adapters.runner(model) for name, model in models.items()}

    def call(inputs: Any) -> Dict[str, Any]:
        if not runners:
            scope.weaken(f"the {type(holder).__name__} was only loaded, and `call` names no method")
        plain = _plain_values(values)
        if runners:
            plain = {name: arrays.Incidental(value) for name, value in plain.items()}
        return plain or ({} if runners and len(inputs) else _LOADED)

    return Runner(
        call,
        synthesize=partial(_synthesize, list(runners.values())),
        example=None if runners else dict,
        texts=partial(_known_texts, list(runners.values())),
        takes_text=any(each.takes_text for each in runners.values()),
        further=partial(_calls, models, runners),
        probes=partial(_probe, models, runners) if _has_probes(runners) else None,
        coverage=partial(_cover, models, runners) if _has_probes(runners) else None,
    )


def _walk(value: Any, name: str) -> Iterator[Tuple[str, Any]]:
    children: List[Tuple[Any, Any]] = []
    if isinstance(value, dict):
        children = list(value.items())
    elif isinstance(value, (list, tuple)):
        children = list(zip(getattr(value, "_fields", range(len(value))), value))
    are_scalars = all(np.isscalar(child) for _, child in children)
    is_record = isinstance(value, dict) and len(children) <= _MAX_ITEMS
    if not children or (are_scalars and not is_record):
        yield name or "output", value
        return
    for key, child in children:
        yield from _walk(child, f"{name}.{key}" if name else str(key))


def _plain_values(values: Dict[str, Any]) -> Dict[str, Any]:
    plain: Dict[str, Any] = {}
    others = []
    for name, value in values.items():
        if isinstance(value, dict):
            value = {"keys": list(map(repr, value)), "values": list(value.values())}
        try:
            simple = results.simplify(value)
            found = [array.values for array in arrays.flatten(simple).values()]
        except (TypeError, ValueError):
            others.append(f"{name} (a {type(value).__name__})")
            continue
        # A reference that is empty, or only NaN, would be refused.
        is_blank = any(not a.size or (a.dtype.kind == "f" and np.isnan(a).all()) for a in found)
        plain[name] = repr([values.tolist() for values in found]) if is_blank else simple
    if others:
        scope.leave_out(f"{scope.listing(others)}: it was loaded, and has no known method to call")
        scope.weaken(f"{scope.listing(others)} was only loaded")
    return plain


def _calls(models: Dict[str, Any], runners: Dict[str, Runner], inputs: Any) -> Iterator[Call]:
    """A model that cannot take the inputs is tried behind the transformer before it."""
    if runners and not len(inputs):
        scope.weaken(f"{scope.listing(runners)} got no inputs, as none can be made up")
    before: Optional[str] = None
    for name, own in runners.items():
        behind = None
        if before:
            run = partial(_run_behind, name, own, runners[before], inputs)
            behind = Call(f"{name} behind {before}", run, is_main=bool(len(inputs)))
        run = partial(_run, name, own, inputs)
        yield Call(name, run, otherwise=behind, is_main=bool(len(inputs)))
        if _is_transformer(models[name]):
            before = name


def _is_transformer(model: Any) -> bool:
    return hasattr(model, "transform") and not hasattr(model, "classes_")


def _run(name: str, own: Runner, inputs: Any) -> Any:
    return {name: own.call(own.prepare_inputs(copy.deepcopy(inputs)))}


def _run_behind(name: str, own: Runner, first: Runner, inputs: Any) -> Any:
    return _run(name, own, _transform(first, inputs))


def _transform(first: Runner, inputs: Any) -> Any:
    features = first.call(first.prepare_inputs(copy.deepcopy(inputs)))
    return features if tables.is_frame(features) else {"input": features}


def _has_probes(runners: Dict[str, Runner]) -> bool:
    return any(isinstance(each.probes, Probes) for each in runners.values())


def _probe(models: Dict[str, Any], runners: Dict[str, Runner], random: Any, given: Any) -> Any:
    sample = _synthesize(list(runners.values()), random) if given is None else given
    if not len(sample):
        return None
    with unrecorded():
        fronts = _fronts(models, runners, sample)
    lists = [own.probes.categories() for own in runners.values() if isinstance(own.probes, Probes)]

    def call(inputs: Any) -> None:
        for name, front in fronts.items():
            _run(name, runners[name], front(inputs))

    coverage = Coverage(partial(_ensembles, runners, fronts))
    known = {column: own for each in reversed(lists) for column, own in each.items()}
    return Probes(coverage, lambda _: sample, call, lambda: known)(random, given)


def _cover(
    models: Dict[str, Any], runners: Dict[str, Runner], batches: List[Any]
) -> Optional[Tuple[str, int, int]]:
    def read() -> List[Ensemble]:
        has_trees = batches and any(map(ensembles_of, runners.values()))
        return _ensembles(runners, _fronts(models, runners, batches[0])) if has_trees else []

    return Coverage(read)(batches)


def _ensembles(runners: Dict[str, Runner], fronts: Dict[str, Any]) -> List[Ensemble]:
    return [e.behind(front) for name, front in fronts.items() for e in ensembles_of(runners[name])]


def _fronts(models: Dict[str, Any], runners: Dict[str, Runner], inputs: Any) -> Dict[str, Any]:
    """For each model that can be called, what is done to the inputs first, as `_calls` has it."""
    fronts: Dict[str, Any] = {}
    ways: List[Any] = [lambda given: given]
    for name, own in runners.items():
        for front in ways:
            with suppress(Exception):
                _run(name, own, front(inputs))
                fronts[name] = front
                break
        if _is_transformer(models[name]):
            ways[1:] = [partial(_transform, own)]
    return fronts


def _synthesize(runners: List[Runner], random: Any) -> Any:
    for each in runners:
        with suppress(InputError):
            return each.synthetic(random)
    return {}


def _known_texts(runners: List[Runner]) -> Dict[str, Optional[Set[str]]]:
    return {name: known for each in runners for name, known in each.known_texts().items()}
