"""The architectures of this release, by `model_type`. They are listed with none imported."""

from typing import Any, Iterator

from transformers.models.auto import configuration_auto, modeling_auto

from crossload_worker.sdk.suites import Member

# The first that knows an architecture builds it. A head comes before the bare model, since it has
# all of that model's weights, and often tied ones too.
_AUTO_CLASSES = (
    "AutoModelForSeq2SeqLM",
    "AutoModelForSpeechSeq2Seq",
    "AutoModelForCTC",
    "AutoModelForMaskedLM",
    "AutoModelForImageTextToText",
    "AutoModelForCausalLM",
    "AutoModelForZeroShotImageClassification",
    "AutoModelForImageClassification",
    "AutoModel",
)


def members() -> Iterator[Member]:
    for name in sorted(configuration_auto.CONFIG_MAPPING_NAMES):
        reason = None if _auto_class(name) else "it is part of another model, or has no auto class"
        yield Member(name, name, left_out=reason)


def model_class(model_type: str, config: Any) -> Any:
    found = _auto_class(model_type)._model_mapping[type(config)]
    return found[0] if isinstance(found, tuple) else found


def _auto_class(model_type: str) -> Any:
    others = (name for name in vars(modeling_auto) if name.startswith("AutoModelFor"))
    for name in (*_AUTO_CLASSES, *others):
        kind: Any = getattr(modeling_auto, name, None)
        # Its public side imports each architecture that it is asked about.
        if kind and model_type in kind._model_mapping._model_mapping:
            return kind
    return None
