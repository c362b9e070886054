import pickle

import joblib
import numpy as np
import pandas as pd
from keep import RANDOM, keep, normal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

TODAY = pd.Timestamp("2025-01-01")


class Tenure(BaseEstimator, TransformerMixin):
    def fit(self, frame, labels=None):
        return self

    def transform(self, frame):
        return (TODAY - frame["joined"]).dt.days.to_frame() / 365


def classified(model, rows):
    return {"labels": model.predict(rows), "probabilities": model.predict_proba(rows)}


# No guard, as in many a training script. Checking a model must not run this again.
with open("trained", "x"):
    pass
frame = pd.DataFrame(
    {
        "fee": np.where(normal(64) > 1, np.nan, RANDOM.uniform(5, 99, 64).round(2)),
        "city": RANDOM.choice(np.array(["Zürich", "Oslo", np.nan], object), 64),
        "plan": pd.Categorical(RANDOM.choice(["basic", "pro"], 64)),
        "joined": TODAY - pd.to_timedelta(RANDOM.randint(900, size=64), "D"),
    }
)
labels = np.where(frame.fee > 50, "leaves", "stays")
frame.to_csv("sample.csv", index=False)
frame.to_parquet("sample.parquet")
continental = frame.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
with open("excel.csv", "w", encoding="utf-8-sig", newline="\r\n") as file:
    file.write(f"Customers;;;\n;;;\n{continental};;;\n")

columns = [
    (make_pipeline(SimpleImputer(), StandardScaler()), ["fee"]),
    (OneHotEncoder(), ["city", "plan"]),
]
for name, more in (("churn.joblib", []), ("tenure.joblib", [(Tenure(), ["joined"])])):
    model = make_pipeline(make_column_transformer(*columns, *more), LogisticRegression())
    joblib.dump(model.fit(frame, labels), keep(name, {}, classified(model, frame)), compress=3)

lenient = make_column_transformer(columns[0], (OneHotEncoder(handle_unknown="ignore"), ["plan"]))
model = make_pipeline(lenient, LogisticRegression()).fit(frame[["fee", "city", "plan"]], labels)
joblib.dump(model, keep("lenient.joblib", {}, classified(model, frame)))

rows = normal(64, 4)
forest = RandomForestClassifier(3).fit(rows, labels)
joblib.dump(forest, keep("forest.joblib", rows, classified(forest, rows)))
ridge = Ridge().fit(rows, rows[:, 0])
with open(keep("plain-ridge.pkl", rows, ridge.predict(rows)), "wb") as file:
    pickle.dump(ridge, file)
machine = LinearSVC().fit(rows, labels)
answer = {"labels": machine.predict(rows), "scores": machine.decision_function(rows)}
joblib.dump(machine, keep("plain-machine.joblib", rows, answer))

texts = pd.Series(["a good film", "a bad film", "good, good"], name="review")
texts.to_csv("reviews.csv", index=False)
model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, [1, 0, 1])
joblib.dump(model, keep("text.joblib", {}, classified(model, texts)))
