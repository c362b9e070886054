"""Saves tree models. Run again, it counts the leaves that their stored inputs reach.

The count is by each framework's own `apply` or `pred_leaf`.
"""

import glob
import json
import os
import pickle

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler


def train():
    random = np.random.RandomState(0)
    x = np.column_stack([random.lognormal(10, 0.5, 900), random.uniform(18, 80, (900, 3))])
    table = pd.DataFrame(x, columns=["income", "age", "hours", "tenure"])
    table["city"] = random.choice(["Oslo", "Lima", "Pune", "Cork", "Graz"], 900)
    score = x[:, 0] / 4e4 + x[:, 1] / 80 + table["city"].isin(["Lima", "Cork"]).values
    y = (score + random.normal(0, 0.5, 900) > 1.6).astype(int)
    gaps = np.where(random.rand(*x.shape) < 0.1, np.nan, x)
    coded = table.astype({"city": "category"})
    wide = random.normal(size=(5000, 20))
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = [("numbers", numbers, list(table)[:4]), ("city", OneHotEncoder(), ["city"])]

    def trees():
        return ExtraTreesClassifier(10, max_depth=6, random_state=0)

    large = RandomForestRegressor(100, max_depth=8, max_features=3, random_state=0)
    logged = FunctionTransformer(np.log1p), GradientBoostingClassifier(n_estimators=20)
    matrix = xgboost.DMatrix(coded, y, enable_categorical=True)
    return {
        "large": large.fit(wide, wide.sum(axis=1)),
        "columns": make_pipeline(ColumnTransformer(columns), trees()).fit(table, y),
        "logarithm": make_pipeline(*logged).fit(x, y),
        "projection": make_pipeline(StandardScaler(), PCA(3), trees()).fit(x, y),
        "xgboost-gaps": xgboost.train({}, xgboost.DMatrix(gaps, y), 10),
        "xgboost-categories": xgboost.train({"tree_method": "hist"}, matrix, 10),
        "lightgbm-gaps": lightgbm.train({"verbose": -1}, lightgbm.Dataset(gaps, y), 10),
        "lightgbm-categories": lightgbm.train({"verbose": -1}, lightgbm.Dataset(coded, y), 10),
    }


def load_rows(folder):
    with open(os.path.join(folder, "index.json")) as file:
        index = json.load(file)
    columns = {}
    for entry in index["arrays"]:
        values = np.load(os.path.join(folder, entry["file"]))
        if "categories" in entry:
            names = np.load(os.path.join(folder, entry["categories"])).tolist()
            values = pd.Categorical.from_codes(values, names)
        columns[entry["name"]] = values
    return pd.DataFrame(columns) if index.get("table") else values


def count(model, rows):
    if isinstance(model, xgboost.Booster):
        leaves = model.predict(xgboost.DMatrix(rows, enable_categorical=True), pred_leaf=True)
        total = "".join(model.get_dump()).count("leaf=")
    elif isinstance(model, lightgbm.Booster):
        leaves = model.predict(rows, pred_leaf=True)
        total = sum(tree["num_leaves"] for tree in model.dump_model()["tree_info"])
    else:
        if hasattr(model, "steps"):
            model, rows = model[-1], model[:-1].transform(rows)
        leaves = model.apply(rows).reshape(len(rows), -1)
        total = sum(tree.get_n_leaves() for tree in np.ravel(model.estimators_))
    return {"unit": "leaves", "reached": sum(len(set(own)) for own in leaves.T), "of": int(total)}


if os.path.isdir("models"):
    counts = {}
    for name in os.listdir("models"):
        case = "a-" + os.path.splitext(name)[0]
        (inputs,) = glob.glob(f"artifacts/models/{case}/*/old/*/inputs")
        with open(os.path.join("models", name), "rb") as saved:
            counts[case] = count(pickle.load(saved), load_rows(inputs))
    print(json.dumps(counts))
else:
    os.mkdir("models")
    for name, trained in train().items():
        with open(f"models/{name}.pkl", "wb") as saved:
            pickle.dump(trained, saved)
