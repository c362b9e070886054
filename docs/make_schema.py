"""Writes matrix.schema.json, with which an editor checks and completes a matrix.yaml."""

import json
from pathlib import Path
from typing import Any

from crossload.catalogue.formats import CONVERTERS, FORMATS, OPTIONS
from crossload.catalogue.suites import SUITES
from crossload.core.findings import METRICS
from crossload.core.sources import COLUMN_TYPES, GENERATORS
from crossload.core.verdicts import Verdict

Schema = dict[str, Any]
# crossload reads every value as it is written, so an editor's numbers and booleans are text too.
TEXT: Schema = {"type": ["string", "number", "boolean"]}
NUMBER: Schema = {"type": ["number", "string"]}
BOOLEAN: Schema = {"type": ["boolean", "string"]}


def either(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def one_or_list(item: Schema) -> Schema:
    return either(item, {"type": "array", "items": item})


def mapping(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def keys(required: tuple[str, ...] = (), **properties: Schema) -> Schema:
    found = {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
    return found | ({"required": list(required)} if required else {})


def each(kind: Schema, names: str) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), kind)


def reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def make_schema() -> Schema:
    texts = reference("texts")
    formats = {"type": "string", "examples": [*FORMATS, "custom"]}
    measures = {**each(NUMBER, "rtol atol top_k cosine outside"), "shape_only": BOOLEAN}
    source = {**each(TEXT, "url sha256 sha1 archive path"), "unpack": BOOLEAN}
    settings = {
        "threads": NUMBER,
        "onednn": BOOLEAN,
        "optimization": {"enum": ["none", "basic", "extended", "all"]},
        "precision": {"enum": ["float16", "bfloat16"]},
        "variables": mapping(TEXT),
    }
    environment = keys(
        (),
        versions=either(texts, keys(("last",), last=NUMBER)),
        devices=either(one_or_list({"enum": ["cpu", "cuda"]}), keys(cpu=texts, cuda=texts)),
        variants=mapping(keys((), **settings)),
        **each(TEXT, "from python requirements ref interpreter image memory"),
        **each(texts, "packages conda companions extras groups"),
        **settings,
    )
    parameters = {name: NUMBER for _, defaults in GENERATORS.values() for name in defaults}
    one_input = either(
        TEXT,
        keys(
            ("generate",), generate={"enum": [*GENERATORS]}, shape=texts, dtype=TEXT, **parameters
        ),
        keys(
            (),
            columns=mapping(either({"enum": list(COLUMN_TYPES)}, {"type": "array", "items": TEXT})),
            **source,
            **each(TEXT, "delimiter decimal header dates encoding layout colour dtype"),
            **each(texts, "drop resize crop offset scale"),
        ),
    )
    links = mapping(either(TEXT, keys(name=TEXT, transpose=texts)))
    conversion = keys(
        ("to",),
        to={"type": "string", "examples": sorted({entry.to for entry in CONVERTERS.values()})},
        using=TEXT,
        shapes=mapping(texts),
        inputs=links,
        outputs=links,
        tolerance=reference("tolerance"),
        **each(texts, "in flags"),
        **{name: texts for entry in CONVERTERS.values() for name in entry.options},
    )
    scenario = either(TEXT, mapping(keys(variables=mapping(TEXT), recipe=TEXT)))
    case = keys(
        (),
        format=formats,
        formats=one_or_list(formats),
        writers=one_or_list(either(TEXT, keys(("stored",), stored=texts))),
        inputs=either(reference("input"), mapping(reference("input"))),
        convert=one_or_list(conversion),
        tolerance=reference("tolerance"),
        cache=one_or_list(scenario),
        **each(either(TEXT, keys((), **source)), "model expected"),
        **each(TEXT, "recipe serve labels skip error"),
        metric={"enum": list(METRICS)},
        **each(texts, "code files readers outputs call include exclude"),
        suite={"type": "string", "examples": list(SUITES)},
        **each(BOOLEAN, "rollback tf32 reference cast probe"),
        **each(NUMBER, "timeout seed"),
        **{name: texts if option.kind == "list" else TEXT for name, option in OPTIONS.items()},
    )
    waivable = [verdict.value for verdict in Verdict if verdict.is_failure or verdict.is_error]
    waiver = keys(
        ("cells", "verdict", "reason"),
        cells=texts,
        verdict={"enum": waivable},
        **each(TEXT, "message reason until"),
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "crossload's matrix.yaml",
        **keys(
            ("environments", "cases"),
            environments=mapping(reference("environment")),
            defaults=reference("case"),
            cases=mapping(reference("case")),
            known=one_or_list(reference("waiver")),
            store=TEXT,
        ),
        "$defs": {
            "environment": environment,
            "case": case,
            "input": one_input,
            "tolerance": keys((), outputs=mapping(keys((), **measures)), **measures),
            "waiver": waiver,
            "texts": one_or_list(TEXT),
        },
    }


if __name__ == "__main__":
    file = Path(__file__).with_name("matrix.schema.json")
    file.write_text(json.dumps(make_schema(), indent=1) + "\n", encoding="utf-8")
