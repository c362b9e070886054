"""What the host knows of scikit-learn, whose models are pickles or skops files."""

import re
from collections.abc import Mapping
from re import Match

from crossload.plugin import (
    RELEASE,
    Adapter,
    Candidate,
    Converter,
    Export,
    Format,
    KnownChange,
    Layers,
    Migrate,
    Model,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
    Suite,
    TakesText,
    read_json_release,
)

_PATTERNS = {
    "sklearn version": rb"_sklearn_version\D{0,3}.{0,12}?" + RELEASE + rb"[^\d.]",
    "sklearn wrapper": rb"xgboost\.sklearn|lightgbm\.sklearn",
    "sklearn columns": rb"feature_names_in_",
}


def _read_pickle(matches: Mapping[str, Match[bytes]], found: Provenance) -> None:
    if "sklearn wrapper" in matches:
        found.packages.setdefault("scikit-learn")
    if "sklearn columns" in matches:
        found.packages.setdefault("pandas")
    if version := matches.get("sklearn version"):
        found.packages["scikit-learn"] = version[1].decode()


def _sniff(candidate: Candidate) -> str | None:
    is_skops = "schema.json" in candidate.zip_names and b'"__loader__"' in _schema(candidate)
    return "skops" if is_skops else None


def _schema(candidate: Candidate) -> bytes:
    return candidate.zip_member("schema.json")


def _read_skops(model: Model, found: Provenance) -> None:
    schema = _schema(Candidate(model.path))
    version = re.search(rb'"_sklearn_version":[^}]*?"content": "\\"' + RELEASE, schema)
    found.packages["scikit-learn"] = version[1].decode() if version else None
    found.packages["skops"] = read_json_release(schema, "_skops_version")
    for name in ("xgboost", "lightgbm", "catboost"):
        if f'"__module__": "{name}.'.encode() in schema:
            found.packages[name] = None
    if b"feature_names_in_" in schema:
        found.packages["pandas"] = None


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="skops",
            worker="skops_file",
            file="model.skops",
            needs=["skops"],
            takes_text=TakesText.MAYBE,
            provenance=_read_skops,
            migrate=Migrate.NEVER,
        )
    ],
    recognisers=[Recogniser(_sniff)],
    pickled=[
        Pickled(
            module="sklearn",
            distribution="scikit-learn",
            priority=40,
            patterns=_PATTERNS,
            read=_read_pickle,
        ),
        Pickled(module="imblearn", distribution="imbalanced-learn", priority=41),
        Pickled(module="category_encoders", distribution="category-encoders", priority=42),
        Pickled(module="feature_engine", distribution="feature-engine", priority=43),
    ],
    adapters=[Adapter(name="estimators", worker="estimators", module=None, priority=100)],
    layers=[Layers(worker="layers", module="sklearn", of="scikit-learn's pipelines")],
    suites=[Suite(name="scikit-learn", worker="suite", formats=["pickle"], unit="estimators")],
    changes=[
        KnownChange(
            package="scikit-learn",
            since="1.3",
            what="scikit-learn 1.3 added a field to a tree's nodes, for missing values",
            symptom="node array from the pickle has an incompatible dtype",
        )
    ],
    exports=[
        Export(
            to="onnx",
            module="sklearn",
            unless=["xgboost", "lightgbm", "catboost", "torch", "keras"],
            needs=["skl2onnx"],
            # Any ONNX Runtime since 1.12 has it.
            options={"opset": 17},
            usage="give onnxruntime.InferenceSession each input in 2-D, with numbers as float32",
        )
    ],
    converters=[
        Converter(
            name="skl2onnx",
            worker="to_onnx",
            to="onnx",
            sources=["pickle", "joblib", "skops", "custom"],
            adapters=["estimators"],
            options={"opset": "number"},
        )
    ],
)
