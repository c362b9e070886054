"""Trains the tutorial's model, a forest that says who will leave, and saves some rows."""

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

random = np.random.RandomState(0)
rows = pd.DataFrame({"fee": random.uniform(5, 99, 200).round(2), "calls": random.poisson(2, 200)})
leaves = rows.fee + 10 * rows.calls + random.normal(0, 15, 200) > 75
joblib.dump(
    RandomForestClassifier(10, max_depth=3, random_state=0).fit(rows, leaves), "churn.joblib"
)
rows.to_csv("sample.csv", index=False)
