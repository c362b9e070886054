"""An XGBoost booster in the format of its own that it had first."""

from crossload_worker.formats.xgboost_json import load

__all__ = ["load"]
