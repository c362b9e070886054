"""An MLflow model's folder, through its python_function flavour."""

import os
from functools import partial
from typing import Any, Dict, List, Optional, Set

import mlflow.pyfunc
import numpy as np

from crossload_plugins.sklearn.worker import estimators
from crossload_worker.base import scope
from crossload_worker.sdk import adapters, rows, tables
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Input, Runner, dimensions, draw, fit, unknown_inputs
from crossload_worker.sdk.trees.coverage import Coverage, ensembles_of
from crossload_worker.sdk.trees.nodes import Ensemble
from crossload_worker.sdk.trees.probes import Probes

_RAW_MODELS = ("sklearn_model", "xgb_model", "lgb_model", "cb_model")


def load(path: str, options: Options) -> Any:
    model = mlflow.pyfunc.load_model(path)
    model.folder = os.path.abspath(path)
    return model


def runner(model: Any, options: Options) -> Runner:
    plain = Runner(
        partial(_infer, model),
        synthesize=partial(_synthesize, model),
        example=partial(_example, model),
        texts=partial(_known_texts, model),
    )
    raw = _raw_model(model)
    # A python_function of the user's own hides its model.
    is_hidden = raw is model._model_impl and not hasattr(raw, "get_params")
    if is_hidden or not adapters.find_caller(raw):
        return plain
    own = adapters.runner(raw)
    if not isinstance(own.probes, Probes):
        return plain
    coverage = Coverage(partial(_ensembles, model, own))
    synthesize = plain.synthetic if model.metadata.get_input_schema() else own.synthetic
    probes = Probes(coverage, synthesize, plain.call, own.probes.categories)
    return plain._replace(coverage=coverage, probes=probes)


def _raw_model(model: Any) -> Any:
    wrapped = model._model_impl
    return next((getattr(wrapped, n) for n in _RAW_MODELS if hasattr(wrapped, n)), wrapped)


def _for_raw_model(given: Any) -> Any:
    return given if tables.is_frame(given) or isinstance(given, dict) else {"input": given}


def _ensembles(model: Any, own: Runner) -> List[Ensemble]:
    def front(inputs: Any) -> Any:
        return _for_raw_model(_conform(inputs, model.metadata.get_input_schema()))

    return [ensemble.behind(front) for ensemble in ensembles_of(own)]


def _known_texts(model: Any) -> Dict[str, Optional[Set[str]]]:
    schema = model.metadata.get_input_schema()
    columns = schema.inputs if schema and not schema.is_tensor_spec() else []
    return {str(column.name): None for column in columns if _type_name(column) == "string"}


def _infer(model: Any, inputs: Any) -> Any:
    given = _conform(inputs, model.metadata.get_input_schema())
    predictions = scope.call(model, "predict", given)
    # MLflow serves a classifier's labels alone, which would hide most changes.
    raw = _raw_model(model)
    if hasattr(raw, "predict_proba") and estimators.owns(raw):
        return {
            "labels": predictions,
            "probabilities": estimators.infer(raw, _for_raw_model(given))["probabilities"],
        }
    return predictions


def _conform(inputs: Any, schema: Any) -> Any:
    """MLflow refuses to narrow a dtype, and files hold the widest."""
    if schema and schema.is_tensor_spec():
        named = fit(inputs, _signature(schema))
        return named if schema.has_input_names() else named["input"]
    if not tables.is_frame(inputs):
        values = next(iter(inputs.values()))
        if not schema or not schema.has_input_names():
            return inputs if len(inputs) > 1 else values
        if len(inputs) == 1 and values.ndim == 2:
            inputs = dict(zip(schema.input_names(), values.T))
        inputs = rows.frame({name: np.atleast_1d(values) for name, values in inputs.items()})
    if not schema or not schema.has_input_names():
        return inputs
    # A file has names only as text, and a signature can have numbers.
    inputs = inputs.rename(columns={str(name): name for name in schema.input_names()})
    for column, wanted in zip(schema.inputs, _signature(schema)):
        if column.name in inputs:
            inputs[column.name] = _cast(inputs[column.name], _type_name(column), wanted)
    return inputs[[name for name in inputs if name in schema.input_names()]]


def _cast(values: Any, type_name: str, wanted: Input) -> Any:
    if type_name == "datetime" and values.dtype.kind == "O":
        import pandas as pd

        return pd.to_datetime(values)
    if values.dtype.kind not in "iuf":
        return values
    if type_name == "string" and values.dtype.kind != "f":
        return values.astype(str)
    return fit({"": values.values}, [wanted])[wanted.name]


def _type_name(column: Any) -> str:
    return str(getattr(column.type, "name", ""))


def _signature(schema: Any) -> Any:
    if schema.is_tensor_spec():
        return [Input(s.name or "input", dimensions(s.shape), s.type.name) for s in schema.inputs]
    dtypes = zip(schema.input_names(), schema.numpy_types())
    return [Input(str(name), [rows.COUNT], np.dtype(dtype).name) for name, dtype in dtypes]


def _example(model: Any) -> Any:
    example = model.metadata.load_input_example(model.folder)
    if example is None or tables.is_frame(example):
        return example
    return example if isinstance(example, dict) else {"input": np.atleast_1d(example)}


def _synthesize(model: Any, random: Any) -> Any:
    schema = model.metadata.get_input_schema()
    if not schema:
        raise unknown_inputs()
    drawn = {wanted.name: draw(wanted, random) for wanted in _signature(schema)}
    return drawn if schema.is_tensor_spec() else rows.frame(drawn)


HOOKS = FormatHooks(load=load, runner=runner)
