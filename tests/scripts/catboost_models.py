import pickle

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from keep import RANDOM, keep, normal

SETTINGS = {"iterations": 20, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
frame = pd.DataFrame(
    {
        "fee": normal(64).astype(float).round(3),
        "city": RANDOM.choice(["Zürich", "Oslo", "Bern"], 64),
        "review": RANDOM.choice(["a good film", "a bad film", "good, good", "not so bad"], 64),
    }
)
labels = np.where((frame.fee > 0) ^ frame.review.str.contains("bad"), "leaves", "stays")
frame.assign(label=labels).to_csv("sample.csv", index=False)
words = [{"dictionary_id": "Word", "occurrence_lower_bound": "1"}]
model = CatBoostClassifier(
    cat_features=["city"], text_features=["review"], dictionaries=words, feature_calcers=["BoW"]
)
model.set_params(**SETTINGS).fit(frame, labels)
answer = {"labels": model.predict(frame).astype(str), "probabilities": model.predict_proba(frame)}
model.save_model(keep("churn.cbm", {}, answer))
with open(keep("pickled.pkl", {}, answer), "wb") as file:
    pickle.dump(model, file)

rows = normal(64, 4)
regressor = CatBoostRegressor(**SETTINGS).fit(rows, rows[:, 0] * rows[:, 1])
regressor.save_model(keep("plain.cbm", rows, regressor.predict(rows)))
