"""A tiny random model of each architecture in transformers."""

# To import every architecture takes minutes. This one brings in the parts that they share.
import transformers.models.llama.modeling_llama  # noqa: F401

from crossload_plugins.transformers.worker.suite.architectures import members
from crossload_plugins.transformers.worker.suite.tiny_model import TinyModel
from crossload_worker.sdk.suites import SuiteHooks

HOOKS = SuiteHooks(members=members, recipe=TinyModel)
