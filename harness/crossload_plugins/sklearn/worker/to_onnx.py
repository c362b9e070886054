"""scikit-learn to ONNX, in float32 as it is usually served."""

from typing import Any

import numpy as np
import skl2onnx
from skl2onnx.common import data_types

from crossload_plugins.onnx.worker import onnx_file
from crossload_plugins.sklearn.worker import categories, estimators
from crossload_worker.sdk import arrays, tables
from crossload_worker.sdk.converters import Output, Source, TensorMapping
from crossload_worker.sdk.hooks import ConverterHooks, Options


def convert(source: Source, path: str, options: Options) -> TensorMapping:
    model = source.model
    given = source.given()
    rows = estimators.rows_for(model, given)
    if not tables.is_frame(rows):
        values = np.asarray(rows)
        feed = {"input": _narrow(values if values.ndim > 1 else values[:, None])}
    elif any(hasattr(part, "transformers_") for part in categories.parts(model)):
        feed = {name: _narrow(np.asarray(column)[:, None]) for name, column in rows.items()}
    else:
        feed = {"input": _narrow(rows.values)}
    kinds = {"U": data_types.StringTensorType, "f": data_types.FloatTensorType}
    converted = skl2onnx.convert_sklearn(
        model,
        initial_types=[(n, kinds[v.dtype.kind]([None, *v.shape[1:]])) for n, v in feed.items()],
        target_opset=options.get("opset"),
        # A tensor of probabilities, and not a list of dicts.
        options={"zipmap": False} if hasattr(model, "predict_proba") else None,
    )
    onnx_file.save(converted, path)
    # It keeps the inputs' order, and gives the labels first, as crossload does.
    names = [tensor.name for tensor in converted.graph.input]
    wanted = arrays.flatten(estimators.infer(model, given))
    pairs = zip(wanted.items(), converted.graph.output)
    outputs = {name: _output(name, array.values, tensor) for (name, array), tensor in pairs}
    return TensorMapping(dict(zip(names, feed.values())), outputs)


def _narrow(values: Any) -> Any:
    # ONNX's strings have no null. skl2onnx spells a null category "nan", as this does.
    return values.astype("float32" if values.dtype.kind in "biuf" else str)


def _output(name: str, values: Any, tensor: Any) -> Output:
    """A vector comes as one column, and a binary score as its negative beside it."""
    is_matrix = len(tensor.type.tensor_type.shape.dim) == 2
    column = -1 if values.ndim == 1 and is_matrix else None
    return Output(
        tensor.name, (), column, values.dtype.name if values.dtype.kind in "biuf" else None
    )


HOOKS = ConverterHooks(convert=convert)
