import pickle

import joblib
import lightgbm
import numpy as np
import pandas as pd
import skops.io
import xgboost
from keep import RANDOM, keep, normal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KernelDensity, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder, StandardScaler

rows = normal(400, 4).astype(float)
labels = (rows[:, 0] + 1.5 * normal(400) > 0).astype(int)
sample = rows[:20]


def classify(model, given):
    return {"labels": model.predict(given), "probabilities": model.predict_proba(given)}


model = LogisticRegression().fit(rows, labels)
skops.io.dump(model, keep("plain-linear.skops", sample, classify(model, sample)))
own = make_pipeline(FunctionTransformer(np.sinc), LogisticRegression()).fit(rows, labels)
skops.io.dump(own, keep("plain-untrusted.skops", sample, classify(own, sample)))

neighbours = NearestNeighbors(n_neighbors=3).fit(rows)
answer = dict(zip(("distances", "indices"), neighbours.kneighbors(sample + 0.1), strict=True))
joblib.dump(neighbours, keep("plain-neighbours.joblib", sample + 0.1, answer))
density = KernelDensity().fit(rows)
joblib.dump(density, keep("plain-density.joblib", sample, density.score_samples(sample)))

scaler = StandardScaler().fit(rows)
bundle = {"scaler": scaler, "model": model, "names": LabelEncoder().fit(["no", "yes"]), "cut": 0.42}
answer = {f"model.{name}": values for name, values in classify(model, sample).items()}
answer |= {"scaler": scaler.transform(sample), "names": ["no", "yes"], "cut": 0.42}
joblib.dump(bundle, keep("plain-bundle.joblib", sample, answer))

reviews = ["good, very good", "bad", "not good, not bad", "very bad"]
with open("reviews.txt", "w") as file:
    file.write("\n".join(reviews))
words = CountVectorizer().fit(reviews)
model = LogisticRegression().fit(words.transform(reviews), [1, 0, 1, 0])
answer = {f"1.{name}": values for name, values in classify(model, words.transform(reviews)).items()}
with open(keep("text-pair.pkl", {}, answer), "wb") as file:
    pickle.dump((words, model), file)
pipeline = make_pipeline(words, model)
joblib.dump(pipeline, keep("text-pipeline.joblib", {}, classify(pipeline, reviews)))

stopped = xgboost.XGBClassifier(n_estimators=60, early_stopping_rounds=10)
stopped.fit(rows[:300], labels[:300], eval_set=[(rows[300:], labels[300:])], verbose=False)
assert stopped.best_iteration < stopped.get_booster().num_boosted_rounds() - 1
answer = {"predict": stopped.predict(sample), "predict_proba": stopped.predict_proba(sample)}
stopped.save_model(keep("stopped-both.json", sample, answer))
stopped.save_model(keep("stopped-chances.ubj", sample, stopped.predict_proba(sample)))
stopped.save_model(keep("stopped-positive.json", sample, stopped.predict_proba(sample)[:, 1]))
whole = stopped.get_booster().predict(xgboost.DMatrix(sample))
stopped.save_model(keep("stopped-whole.json", sample, whole))

# The sample has its target, and only some of the cities.
kinds = {
    "city": ["Bern", "Lima", "Oslo", "Pune"],
    "store": [10, 20, 30],
    "zip": ["01234", "10115", "75005"],
}
codes = {name: RANDOM.randint(len(values), size=400) for name, values in kinds.items()}
frame = pd.DataFrame({n: pd.Categorical.from_codes(codes[n], kinds[n]) for n in kinds})
frame["fee"] = rows[:, 0]
target = rows[:, 0] + sum((3 - place) * own**2 for place, own in enumerate(codes.values()))
chosen = frame[frame.city.isin(["Lima", "Pune"])][:32]
chosen.assign(target=0).to_csv("shops.csv", index=False)
model = lightgbm.LGBMRegressor(n_estimators=9, verbose=-1, min_data_per_group=5).fit(frame, target)
model.booster_.save_model(keep("shops-booster.txt", {}, model.predict(chosen)))
joblib.dump(model, keep("shops-wrapper.joblib", {}, model.predict(chosen)))
frame, chosen = frame.drop(columns="zip"), chosen.drop(columns="zip")
model = xgboost.XGBRegressor(n_estimators=9, enable_categorical=True).fit(frame, target)
model.save_model(keep("cities-file.json", {}, model.predict(chosen)))
joblib.dump(model, keep("cities-wrapper.joblib", {}, model.predict(chosen)))
