"""What the host knows of pickles, which it searches and never opens."""

from functools import partial

from crossload.plugin import (
    Candidate,
    Format,
    Model,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
    Rewrite,
    TakesText,
    read_pickle,
    search_pickle,
)
from crossload.util.pickles import is_compressed, is_pickle

_LZ4 = b"\x04\x22\x4d\x18"
# Packages that have no plugin of their own.
_PRIORITIES = {"pandas": 80, "scipy": 81, "cloudpickle": 82, "dill": 83}


def _sniff(candidate: Candidate) -> str | None:
    if candidate.head.startswith(_LZ4):
        return "joblib"
    if not candidate.is_plain_file or not is_pickle(candidate.path):
        return None
    if is_compressed(candidate.head) or search_pickle(candidate.path, {"": rb"joblib\.numpy_pi"}):
        return "joblib"
    return "pickle"


def _read(model: Model, found: Provenance) -> None:
    read_pickle(model.path, found)
    if Candidate(model.path).head.startswith(_LZ4):
        found.packages["lz4"] = None


_format = partial(
    Format, holds_bytecode=True, takes_text=TakesText.MAYBE, provenance=_read, takes_links=True
)

PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        _format(name="pickle", worker="pickle_file", file="model.pkl"),
        _format(name="joblib", worker="joblib_file", file="model.joblib", needs=["joblib"]),
    ],
    recognisers=[Recogniser(_sniff, 30)],
    rewrites=[
        Rewrite(
            worker="for_numpy_1",
            formats=["pickle", "joblib"],
            symptom=r"No module named 'numpy\._core",
            what="pickle it again with numpy 1's names for numpy's modules",
        )
    ],
    pickled=[
        Pickled(module=name, distribution=name, priority=priority)
        for name, priority in _PRIORITIES.items()
    ],
)
