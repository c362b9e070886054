"""What the host knows of scikit-learn, whose models are pickles."""

from collections.abc import Mapping
from re import Match

from crossload.plugin import RELEASE, Adapter, Converter, Layers, Pickled, Plugin, Provenance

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


PLUGIN = Plugin(
    api=1,
    package=__package__,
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
    converters=[
        Converter(
            name="skl2onnx",
            worker="to_onnx",
            to="onnx",
            sources=["pickle", "joblib", "custom"],
            adapters=["estimators"],
            options={"opset": "number"},
        )
    ],
)
