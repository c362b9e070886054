"""What the host knows of Prophet's JSON."""

from crossload.plugin import (
    Adapter,
    Candidate,
    Format,
    Model,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
    read_json_release,
)


def _sniff(candidate: Candidate) -> str | None:
    # Older docs put the text through json.dump again.
    return "prophet" if candidate.starts_with(rb'"?\{\s*\\?"growth\\?":.*"n_changepoints') else None


def _read(model: Model, found: Provenance) -> None:
    tail = bytes(Candidate(model.path).message.data[-256:]).replace(b"\\", b"")
    version = found.packages["prophet"] = read_json_release(tail, "__prophet_version")
    # Later releases refuse the CmdStan that these wheels hold, so it cannot have been saved there.
    if version and version.startswith("1.1."):
        found.packages["cmdstanpy"] = "1.2.*"


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="prophet",
            worker="json_file",
            file="model.json",
            framework="prophet",
            needs=["pandas"],
            provenance=_read,
        )
    ],
    recognisers=[Recogniser(_sniff)],
    pickled=[Pickled(module="prophet", distribution="prophet", priority=51)],
    adapters=[Adapter(name="prophet", worker="adapter", module="prophet")],
)
