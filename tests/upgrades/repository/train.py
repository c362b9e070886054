"""Trains twelve small models, and keeps a sample for each."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from features import add_age_in_days
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

random = np.random.RandomState(0)
numbers = pd.DataFrame(random.normal(size=(200, 3)).round(3), columns=["usage", "spend", "calls"])
days = random.randint(0, 900, 200)
signup = (pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
dated = numbers.assign(signup=signup)
planned = numbers.assign(plan=random.choice(["free", "team", "company"], 200))
amount = numbers["usage"] * 2 - numbers["spend"] + days / 300
left = (amount > amount.median()).astype(int)


def encode_plan():
    return ColumnTransformer([("plan", OneHotEncoder(), ["plan"])], remainder="passthrough")


def with_dates(*steps):
    return make_pipeline(FunctionTransformer(add_age_in_days), *steps)


MODELS = {
    "churn": (make_pipeline(encode_plan(), LogisticRegression()), planned, left),
    "upsell": (make_pipeline(encode_plan(), Ridge()), planned, amount),
    "tenure": (with_dates(StandardScaler(), LogisticRegression()), dated, left),
    "renewal": (with_dates(Ridge()), dated, amount),
    "fraud": (RandomForestClassifier(10, max_depth=4, random_state=0), numbers, left),
    "price": (DecisionTreeRegressor(max_depth=4, random_state=0), numbers, amount),
    "segment": (GaussianNB(), numbers, left),
    "demand": (MLPRegressor((8,), solver="lbfgs", max_iter=30, random_state=0), numbers, amount),
    "lead": (XGBClassifier(n_estimators=10, max_depth=3), numbers, left),
    "revenue": (XGBRegressor(n_estimators=10, max_depth=3), numbers, amount),
    "risk": (LGBMClassifier(n_estimators=10, verbose=-1), numbers, left),
    "usage": (LGBMRegressor(n_estimators=10, verbose=-1), numbers, amount),
}

for folder in ("models", "samples"):
    Path(folder).mkdir(exist_ok=True)
for name, (model, rows, target) in MODELS.items():
    joblib.dump(model.fit(rows, target), f"models/{name}.joblib")
    rows[:60].to_csv(f"samples/{name}.csv", index=False)
