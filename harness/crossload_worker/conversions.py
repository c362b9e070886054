"""The steps that convert a model, and that read what was converted."""

import os
from functools import lru_cache, partial
from typing import Any, Dict, List

from crossload_worker import (
    arrays,
    converters,
    feeds,
    formats,
    quoting,
    scope,
    tables,
    timing,
    usage,
    warned,
)
from crossload_worker.converters import Output, Ports, Source
from crossload_worker.models import ModelStep, chosen
from crossload_worker.recipes import required
from crossload_worker.signatures import InputError

# Converters warn of their own insides, whatever the model.
_NOISE = ("deprecated", "torchvision is not installed")


class ConvertingStep(ModelStep):
    def convert(self) -> None:
        step, out = self._request["conversion"], self._request["out"]
        before = feeds.Feed({}, None, [])
        if self._request["converted"]:
            before = feeds.load(os.path.join(self._request["in"], "feed"))
            quoting.withhold(lambda: before.inputs)
        source = self._source(before)
        path = os.path.join(out, "model", formats.file_name(step["to"]))
        os.makedirs(os.path.dirname(path))
        with warned.recording(self._journal, self._request["code"]["recipe"], _NOISE):
            ports: Ports = self._seeded("convert", self._with_inputs, source, path)
        own = {name: Output(target, axes) for name, target, axes in step["outputs"]}
        layers = [_layer(ports.outputs, False), _layer(own, bool(own)), *before.layers]
        feed = feeds.Feed(ports.feed, source.rows, layers)
        self._during("store", feeds.save, feed, os.path.join(out, "feed"))

    def _with_inputs(self, source: Source, path: str) -> Ports:
        if not os.path.isdir(self._inputs):
            return self._convert(source, path)
        return self._decoder.with_fallback(partial(self._convert, source, path))

    def _convert(self, source: Source, path: str) -> Ports:
        step = self._request["conversion"]
        if step["using"]:
            function = required(self._recipe, step["using"], "which `using` names")
            inputs = source.given()
            example = inputs if tables.is_frame(inputs) else source.example(inputs)
            function(source.model, example, path, **step["options"])
            if tables.is_frame(inputs):
                inputs = {name: column.values for name, column in inputs.items()}
            ports = Ports(inputs, {})
        else:
            converter = converters.choose(self._request["converters"], source)
            ports = converter.convert(source, path, dict(step["options"], flags=step["flags"]))
        if not os.path.exists(path):
            raise FileNotFoundError("the converter wrote nothing to its path.")
        return ports

    def _source(self, before: feeds.Feed) -> Source:
        name, step = self._request["formats"][0], self._request["conversion"]
        folder, is_first = os.path.join(self._request["in"], "model"), not before.layers
        options = self._supplied if is_first else {"name": formats.file_name(name)}

        @lru_cache(maxsize=None)
        def load() -> Any:
            if is_first:
                # From another seed than the writer's, as a reader loads it.
                model = self._load(self._readers_seed)
            else:
                model = self._during("load", formats.load_converted, name, folder)
            usage.note_model(model)
            self._journal.note("phase", name="convert")
            return model

        def given() -> Any:
            if is_first and not os.path.isdir(self._inputs):
                self._store_inputs(load())
            inputs = self._given(load) if is_first else before.inputs
            return _renamed(inputs, step["inputs"]) if step["inputs"] else inputs

        path = formats.path_of(name, folder, options)
        return Source(name, path, options, load, given, step["shapes"], before.rows)


class ConvertedStep(ModelStep):
    def read(self) -> None:
        name, given = self._request["formats"][0], self._request["in"]
        with warned.recording(self._journal, None):
            self._note_backend()
            model = self._during("load", formats.load_converted, name, os.path.join(given, "model"))
        outputs = self._called(model, self._converted_outputs)
        self._during("store", arrays.save, outputs, os.path.join(self._request["out"], "outputs"))

    def _converted_outputs(self, model: Any) -> arrays.Named:
        feed = feeds.load(os.path.join(self._request["in"], "feed"))
        quoting.withhold(lambda: feed.inputs)
        scope.count_rows(feed.inputs)
        runner = formats.runner(self._request["formats"][0], model, {})
        batches = [runner.prepared(batch) for batch in feeds.batches(feed.inputs, feed.rows)]

        def infer() -> List[arrays.Named]:
            return [arrays.flatten(runner.call(batch)) for batch in batches]

        outputs = feeds.as_the_originals(feeds.joined(infer()), feed.layers)
        if self._request["timed"]:
            self._journal.note("latency", seconds=timing.latency(infer))
        names = (self._supplied or {}).get("outputs")
        return chosen(outputs, names, strict=False)


def _layer(outputs: Dict[str, Output], complete: bool) -> Dict[str, Any]:
    return {"outputs": {name: o._asdict() for name, o in outputs.items()}, "complete": complete}


def _renamed(inputs: Any, links: List[Any]) -> Dict[str, Any]:
    """Those that the user's mapping lists, as it says."""
    found = {}
    for name, target, axes in links:
        if name not in inputs:
            raise InputError(f"`inputs` names {name}, and the inputs are {', '.join(inputs)}.")
        values = arrays.convert(inputs[name], name).values
        found[target] = values.transpose(axes) if axes else values
    return found
