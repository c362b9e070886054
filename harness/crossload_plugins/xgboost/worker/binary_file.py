"""An XGBoost booster in the format of its own that it had first."""

from crossload_plugins.xgboost.worker.booster_file import load, runner
from crossload_worker.sdk.hooks import FormatHooks

HOOKS = FormatHooks(load=load, runner=runner)
