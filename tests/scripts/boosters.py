import pickle

import joblib
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from keep import RANDOM, keep, normal

rows = 100 * normal(300, 4) + 1000
labels = (rows[:, 0] > 1000).astype(int) + (rows[:, 1] > 1050)
sample = rows[:32]

classifier = xgboost.XGBClassifier(n_estimators=5).fit(rows, labels)
chances = classifier.predict_proba(sample)
for name in ("xgboost-json.json", "xgboost-ubj.ubj", "xgboost-binary.bin"):
    classifier.get_booster().save_model(keep(name, sample, chances))
with open(keep("xgboost-booster.pkl", sample, chances), "wb") as file:
    pickle.dump(classifier.get_booster(), file)
answer = {"labels": classifier.predict(sample), "probabilities": chances}
joblib.dump(classifier, keep("wrapped-xgboost.joblib", sample, answer))

settings = {"objective": "multi:softmax", "num_class": 3}
booster, matrix = xgboost.train(settings, xgboost.DMatrix(rows, labels), 5), xgboost.DMatrix(sample)
answer = {"labels": booster.predict(matrix), "scores": booster.predict(matrix, output_margin=True)}
booster.save_model(keep("xgboost-softmax.json", sample, answer))

linear = xgboost.train({"booster": "gblinear"}, xgboost.DMatrix(rows / 1000, labels), 5)
linear.save_model(keep("xgboost-linear.json", sample, linear.predict(matrix)))

classifier = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(rows, labels)
chances = classifier.predict_proba(sample)
classifier.booster_.save_model(keep("lightgbm-text.txt", sample, chances))
joblib.dump(classifier.booster_, keep("lightgbm-booster.joblib", sample, chances))
answer = {"labels": classifier.predict(sample), "probabilities": chances}
joblib.dump(classifier, keep("wrapped-lightgbm.joblib", sample, answer))

# The sample has only the last of the categories, so its own codes would be other ones.
plans = RANDOM.choice(["basic", "plus", "pro"], 300)
frame = pd.DataFrame({"monthly fee": rows[:, 0], "plan": pd.Categorical(plans)})
target = rows[:, 0] / 100 + 5 * np.searchsorted(["basic", "plus", "pro"], plans)
chosen = frame[frame.plan != "basic"][:32]
chosen[["plan", "monthly fee"]].astype({"monthly fee": float}).to_csv("plans.csv", index=False)
booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(frame, target), 5)
booster.save_model(keep("plans-lightgbm.txt", {}, booster.predict(chosen)))
