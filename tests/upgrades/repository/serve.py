"""Prints each model's answers as JSON, or null if it raises. No crossload is involved."""

import json
from pathlib import Path

import joblib
import pandas as pd


def serve(path):
    try:
        model = joblib.load(path)
        predict = getattr(model, "predict_proba", model.predict)
        return predict(pd.read_csv(f"samples/{path.stem}.csv")).tolist()
    except Exception:
        return None


print(json.dumps({path.stem: serve(path) for path in sorted(Path("models").glob("*.joblib"))}))
