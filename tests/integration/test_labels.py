"""`--labels` on a real break: scikit-learn 1.5 drops the idf weights that 1.2 saved."""

import pytest

from support import run_plainly

pytestmark = pytest.mark.thorough

OLD, NEW = "scikit-learn==1.2.2", "scikit-learn==1.5.2"
CHECK = "check", "text.joblib", "--from", OLD, "--to", NEW
TRAIN = """\
import joblib
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

random = np.random.RandomState(0)
words = ["film"] * 8 + ["good", "fine", "bad", "dull"]
texts = [" ".join(random.choice(words, 6)) for _ in range(80)]
moods = ["glad" if "good" in text else "sad" for text in texts]
model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=9)).fit(texts, moods)
joblib.dump(model, "text.joblib")
pd.DataFrame({"review": texts, "mood": moods}).to_csv("reviews.csv", index=False)
pd.DataFrame({"review": texts[:2], "mood": ["sad", "bored"]}).to_csv("odd.csv", index=False)
open("loss.txt", "w").write(str(log_loss(moods, model.predict_proba(texts))))
"""


@pytest.fixture(scope="module")
def trained(new_project):
    project = new_project(own_locks=True)
    project.write("train.py", TRAIN)
    run_plainly(project, "train.py", [OLD, "pandas==1.5.3", "pyarrow==12.0.1"])
    return project


def test_a_mismatch_leads_with_its_cost_and_quotes_rows_on_request(trained):
    options = "--inputs=reviews.csv", "--labels=mood", "--metric=log-loss"
    plain, shown = trained(*CHECK, *options), trained(*CHECK, *options, "--show-rows")
    metric, effect = shown.moved["metric"], shown.moved["effect"]
    assert metric["writer"] == pytest.approx(float((trained.root / "loss.txt").read_text()))
    assert (shown.status, metric["reader"] > metric["writer"]) == (1, True)
    assert "change their class" in effect["changes"][0]
    lines = (trained.root / "reviews.csv").read_text().splitlines()[1:]
    quoted = [f"{row['review']},{row['mood']}" for row in effect["values"]]
    assert quoted == [lines[row] for row in effect["rows"]] != []
    assert "film" in shown.stdout
    assert "film" not in plain.stdout + trained.report("summary.md")


def test_a_class_that_the_model_lacks_is_an_error_that_hides_no_mismatch(trained):
    run = trained(*CHECK, "--inputs=odd.csv", "--labels=mood")
    assert (run.status, sorted(run.verdicts.values())) == (1, ["mismatch", "write-error"])
    assert "They are 'bored', and the model has 'glad', 'sad'" in run.stdout
    assert "bored" not in trained.report("summary.md")


def test_a_missing_column_is_named_before_a_worker_starts(trained):
    run = trained(*CHECK, "--inputs=reviews.csv", "--labels=moods")
    assert (run.status, run.started_a_worker) == (2, False)
    assert "Did you mean `mood`?" in run.stderr


def test_a_cosine_takes_the_place_of_the_tolerance(trained):
    options = "--inputs=reviews.csv", "--labels=mood", "--outputs=probabilities"
    assert trained(*CHECK, *options, "--cosine=0.1").status == 0
    assert trained(*CHECK, *options, "--cosine=0.99999").status == 1
    assert trained(*CHECK, *options, "--cosine=2").status == 2
