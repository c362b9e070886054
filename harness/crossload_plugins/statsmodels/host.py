"""What the host knows of statsmodels, whose results are pickles."""

from crossload.plugin import Adapter, Pickled, Plugin

PLUGIN = Plugin(
    api=1,
    package=__package__,
    pickled=[Pickled(module="statsmodels", distribution="statsmodels", priority=50)],
    adapters=[Adapter(name="statsmodels", worker="adapter", module="statsmodels")],
)
