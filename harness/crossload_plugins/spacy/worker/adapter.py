"""spaCy's pipelines."""

from functools import partial
from typing import Any, Callable, Dict, List

import numpy as np
import spacy

from crossload_worker.base import scope
from crossload_worker.sdk import arrays, texts
from crossload_worker.sdk.hooks import AdapterHooks, unsupported
from crossload_worker.sdk.signatures import Runner


def _label(attribute: str) -> Callable[[Any], List[str]]:
    return lambda doc: [
        f"{t.text}/{getattr(t, attribute)}" for t in doc if str(getattr(t, attribute))
    ]


def _spans(spans: Any, group: str = "") -> List[str]:
    return [f"{group}{span.text}/{span.label_}@{span.start_char}" for span in spans]


# Each is an output where the pipeline sets it.
_ANNOTATIONS: Dict[str, Callable[[Any], List[str]]] = {
    "tokens": lambda doc: [token.text for token in doc],
    "lemmas": _label("lemma_"),
    "tags": _label("tag_"),
    "pos": _label("pos_"),
    "morphology": _label("morph"),
    "dependencies": lambda doc: [f"{t.text}/{t.dep_}>{t.head.i}" for t in doc if t.dep_],
    "sentences": lambda doc: [f"{t.text}@{t.idx}" for t in doc[1:] if t.is_sent_start],
    "entities": lambda doc: _spans(doc.ents),
    "spans": lambda doc: [
        s for key in sorted(doc.spans) for s in _spans(doc.spans[key], key + ":")
    ],
}


def owns(model: Any) -> bool:
    return isinstance(model, spacy.language.Language)


def runner(nlp: Any) -> Runner:
    return Runner(partial(_infer, nlp), synthesize=texts.sample, takes_text=True)


def _infer(nlp: Any, inputs: Any) -> Dict[str, Any]:
    docs = list(scope.call(nlp, "pipe", texts.one_column(inputs)))
    outputs: Dict[str, Any] = {}
    for name, annotate in _ANNOTATIONS.items():
        found = [annotate(doc) for doc in docs]
        if any(found):
            joined = np.array([" ".join(row) for row in found])
            outputs[name] = arrays.Noted(joined, texts.token_notes(found))
    labels = sorted({label for doc in docs for label in doc.cats})
    if labels:
        outputs["cats"] = {n: [float(doc.cats.get(n, np.nan)) for doc in docs] for n in labels}
    # Annotations alone would hide all but the changes that cross a boundary.
    if all(doc.has_vector for doc in docs):
        outputs["vector"] = np.stack([doc.vector for doc in docs])
    return outputs


HOOKS = AdapterHooks(
    owns=owns, runner=runner, scramble=unsupported("a pipeline is loaded whole, with its config")
)
