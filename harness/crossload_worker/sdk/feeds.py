"""A converted model's `feed` folder: its inputs, and the way from its outputs to the original's."""

import json
import os
from typing import Any, Dict, Iterator, List, NamedTuple, Optional

import numpy as np

from crossload_worker.base import records
from crossload_worker.sdk import arrays

_MAPPING = "mapping.json"


class Feed(NamedTuple):
    inputs: Dict[str, Any]
    # How many rows the model takes at a time, if that is fewer than there are.
    rows: Optional[int]
    # The last conversion's first. Each has `outputs`, and `complete` if it drops the others.
    layers: List[Dict[str, Any]]


def save(feed: Feed, folder: str) -> None:
    arrays.save({name: arrays.convert(v, name) for name, v in feed.inputs.items()}, folder)
    with open(os.path.join(folder, _MAPPING), "w", encoding="utf-8") as file:
        json.dump({"schema": 1, "rows": feed.rows, "layers": feed.layers}, file, indent=1)


def load(folder: str) -> Feed:
    mapping = records.read(os.path.join(folder, _MAPPING))
    return Feed(arrays.load(folder), mapping["rows"], mapping["layers"])


def batches(inputs: Dict[str, Any], rows: Optional[int]) -> Iterator[Dict[str, Any]]:
    if not rows:
        yield inputs
        return
    for start in range(0, len(next(iter(inputs.values()))), rows):
        yield {name: values[start : start + rows] for name, values in inputs.items()}


def join(results: List[arrays.Named]) -> arrays.Named:
    if len(results) == 1:
        return results[0]
    return {
        name: array._replace(values=np.concatenate([result[name].values for result in results]))
        for name, array in results[0].items()
    }


def as_the_originals(outputs: arrays.Named, layers: List[Dict[str, Any]]) -> arrays.Named:
    for layer in layers:
        mapping = layer["outputs"]
        found = {
            n: _undone(outputs[e["name"]], e) for n, e in mapping.items() if e["name"] in outputs
        }
        used = {entry["name"] for entry in mapping.values()}
        if not layer["complete"]:
            for name in (name for name in outputs if name not in used):
                # It must not stand in for one that is missing.
                found[f"{name} (not mapped)" if name in mapping else name] = outputs[name]
        outputs = found
    return outputs


def _undone(array: arrays.Array, entry: Dict[str, Any]) -> arrays.Array:
    """What does not have the form that the mapping says is left as it is, and will not match."""
    values = array.values
    if values.ndim == len(entry["transpose"]):
        values = values.transpose(np.argsort(entry["transpose"]).astype(int))
    if entry["column"] is not None and values.ndim == 2:
        values = values[:, entry["column"]]
    if entry["dtype"] and (values.dtype.kind == "f") == entry["dtype"].startswith("float"):
        cast = values.astype(entry["dtype"])
        values = cast if values.dtype.kind == "f" or np.array_equal(cast, values) else values
    return array._replace(values=np.array(values, order="C"))
