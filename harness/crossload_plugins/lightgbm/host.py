"""What the host knows of LightGBM's format."""

from crossload.plugin import Adapter, Candidate, Format, Pickled, Plugin, Recogniser, Suite


def _sniff(candidate: Candidate) -> str | None:
    return "lightgbm" if candidate.starts_with(rb"tree\r?\n") else None


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(name="lightgbm", worker="booster_file", file="model.txt", framework="lightgbm")
    ],
    recognisers=[Recogniser(_sniff)],
    pickled=[Pickled(module="lightgbm", distribution="lightgbm", priority=20)],
    adapters=[Adapter(name="lightgbm", worker="adapter", module="lightgbm")],
    suites=[
        Suite(
            name="lightgbm",
            worker="suite",
            formats=["lightgbm", "pickle"],
            unit="objectives, boosters and wrappers",
        )
    ],
    warning_prefixes=[r"\[LightGBM\] \[Warning\] "],
)
