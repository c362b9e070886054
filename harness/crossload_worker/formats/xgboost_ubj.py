"""An XGBoost booster in binary JSON. The calls are JSON's, and the name's ending decides."""

from crossload_worker.formats.xgboost_json import load, save

__all__ = ["load", "save"]

FILE = "model.ubj"
NEEDS_SUFFIX = True
