"""The team's metric, against scikit-learn's on the same outputs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as theirs

from crossload.comparison.scoring import LabelError, measure_metric
from crossload.core.tensors import open_folder
from crossload.util.errors import UsageError
from crossload_worker.sdk import arrays
from crossload_worker.sdk.signatures import InputError, Runner
from crossload_worker.steps import labels

SEEDED = settings(derandomize=True, max_examples=25, deadline=None)
SEEDS = st.integers(0, 2**32 - 1)
SCORES = np.array([[0.9, 0.1], [0.2, 0.8], [0.4, 0.6], [0.7, 0.3]])


@pytest.fixture(scope="module")
def side(tmp_path_factory):
    """What a worker stores for these outputs and labels."""

    def side(outputs, truth=None, classes=None):
        named = arrays.flatten(outputs)
        if truth is not None:
            runner = Runner(print, classes=None if classes is None else lambda: classes)
            named |= labels.as_outputs({"y": truth}, "y", runner)
        folder = tmp_path_factory.mktemp("side") / "outputs"
        arrays.save(named, str(folder))
        return open_folder(folder)

    return side


@pytest.fixture(scope="module")
def metric(side):
    def metric(outputs, truth, name=None, classes=None):
        stored = side(outputs, truth, classes)
        found = measure_metric(stored, stored, name)
        return found.reader if name else (found.name, found.reader)

    return metric


@SEEDED
@given(seed=SEEDS, count=st.integers(2, 5), dtype=st.sampled_from(["f4", "f8"]))
def test_a_classifiers_metrics_equal_scikit_learns(side, seed, count, dtype):
    random = np.random.default_rng(seed)
    classes = np.array(list("vwxyz")[:count])
    truth = np.concatenate([classes, random.choice(classes, random.integers(40))])
    # Small counts give ties, and probabilities of 0 and 1.
    votes = random.multinomial(4, np.ones(count) / count, len(truth))
    scores = (votes / 4).astype(dtype)
    chosen = classes[scores.argmax(axis=1)]
    wanted = {
        "accuracy": theirs.accuracy_score(truth, chosen),
        "auc": theirs.roc_auc_score(
            truth, scores[:, 1] if count == 2 else scores, multi_class="ovr"
        ),
        "log-loss": theirs.log_loss(truth, scores),
    }
    forms = [
        side({"labels": chosen, "probabilities": scores}, truth, classes),
        side({"label": chosen, "p": dict(zip(classes, scores.T, strict=True))}, truth),
        side(scores[:, 1] if count == 2 else scores, np.searchsorted(classes, truth)),
    ]
    for form in forms:
        found = {name: measure_metric(form, form, name).reader for name in wanted}
        assert found == pytest.approx(wanted, rel=1e-5 if dtype == "f4" else 1e-12)


@SEEDED
@given(seed=SEEDS, width=st.integers(1, 4))
def test_logits_are_made_probabilities(metric, seed, width):
    random = np.random.default_rng(seed)
    logits = random.normal(0, 3, (30, width))
    truth = np.arange(30) % max(2, width)
    powers = np.exp(np.hstack([np.zeros((30, 1)), logits]) if width == 1 else logits)
    scores = powers / powers.sum(axis=1, keepdims=True)
    auc = theirs.roc_auc_score(truth, scores[:, 1] if width < 3 else scores, multi_class="ovr")
    outputs = {"logits": logits}
    assert metric(outputs, truth, "auc") == pytest.approx(auc)
    assert metric(outputs, truth, "log-loss") == pytest.approx(theirs.log_loss(truth, scores))
    assert metric(outputs, truth) == ("accuracy", theirs.accuracy_score(truth, scores.argmax(1)))


@SEEDED
@given(seed=SEEDS, shape=st.sampled_from([(1,), (20,), (20, 1), (20, 3)]))
def test_a_regressors_metrics_equal_scikit_learns(metric, seed, shape):
    truth, predicted = np.random.default_rng(seed).normal(0, 100, (2, *shape))
    rmse = theirs.root_mean_squared_error(truth, predicted)
    assert metric(predicted, truth) == ("rmse", pytest.approx(rmse))
    mae = theirs.mean_absolute_error(truth, predicted)
    assert metric(predicted, truth, "mae") == pytest.approx(mae)


@pytest.mark.parametrize("classes", [[0, 1], [0.0, 1.0], [False, True], ["0", "1"]])
@pytest.mark.parametrize(
    "truth",
    [
        [0, 1, 0, 0],
        [0.0, 1.0, 0.0, 0.0],
        [False, True, False, False],
        ["0", " 1 ", "0.0", "FALSE"],
    ],
)
def test_labels_are_matched_however_they_are_typed(metric, truth, classes):
    outputs = {"labels": np.array(classes)[[0, 1, 1, 0]], "probabilities": SCORES}
    assert metric(outputs, pd.Series(truth), classes=classes) == ("accuracy", 0.75)


@pytest.mark.parametrize("truth", [[0, 1, None, 1], ["no ", "YES", None, "yes"]])
def test_a_row_with_no_label_is_left_out(metric, truth):
    found = metric({"logits": np.log(SCORES)}, pd.Series(truth), classes=["no", "yes"])
    assert found == ("accuracy", pytest.approx(2 / 3))


@pytest.mark.parametrize(
    ("outputs", "truth", "classes", "lacking"),
    [
        ({"labels": list("abba"), "scores": SCORES}, list("abca"), ["a", "b"], "'c'"),
        ({"labels": list("abba"), "scores": SCORES}, list("abca"), None, "'c'"),
        ({"labels": list("abba"), "scores": SCORES}, [0, 1, 1, 0], ["a", "b"], "'0', '1'"),
        (SCORES, [1, 2, 2, 1], None, "'2'"),
        (SCORES[:, 1], ["no", "yes", "no", "no"], None, "'no', 'yes'"),
    ],
)
def test_classes_that_the_model_lacks_are_named(metric, outputs, truth, classes, lacking):
    with pytest.raises(LabelError, match=f"They are {lacking}, and the model has") as raised:
        metric(outputs, truth, classes=classes)
    assert lacking not in raised.value.reason


def test_a_metric_that_the_outputs_cannot_give(metric):
    with pytest.raises(LabelError, match="auc needs a score for each class"):
        metric([0, 1, 1, 0], [0, 1, 0, 0], "auc")
    with pytest.raises(LabelError, match="only one"):
        metric(SCORES, [1, 1, 1, 1], "auc")
    with pytest.raises(LabelError, match="labels are text"):
        metric(SCORES[:, 1], list("abab"), "rmse")


def test_a_regressor_of_small_counts_is_no_classifier(metric):
    assert metric(SCORES[:, 1], [0, 2, 1, 0], classes=[])[0] == "rmse"


def test_golden_outputs_take_the_readers_labels_and_probes_have_none(side):
    broken = {"probes.labels": [1, 0, 1, 1], "output": SCORES * [[np.nan], [1], [1], [1]]}
    sides = side(SCORES), side(broken, [0, 1, 0, 0])
    accuracy, auc = (measure_metric(*sides, name) for name in (None, "auc"))
    assert (accuracy.writer, accuracy.reader, auc.writer, auc.reader) == (0.75, 0.5, 1, None)


def test_the_labels_never_reach_the_model():
    frame = pd.DataFrame({"text": ["a"], " y": [1]})
    assert list(labels.hold_back(frame, "y")) == ["text"]
    assert list(labels.hold_back({"x": 1, "y": 2}, "y")) == ["x"]
    with pytest.raises(InputError, match="Did you mean `text`"):
        labels.hold_back(frame, "test")


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "age,churned\n1,0\n"), ("a.jsonl", '{"age": 1, "churned": 0}')]
)
def test_the_host_names_the_column_nearest_to_a_missing_one(project, decoder, name, content):
    project.write(name, content)
    with pytest.raises(UsageError, match=r"no such column\. Did you mean `churned`"):
        decoder(name, "labels: churn")
