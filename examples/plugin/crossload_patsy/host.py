"""The half that runs on the host. It never imports patsy."""

from crossload.plugin import (
    Adapter,
    Candidate,
    Format,
    Model,
    Plugin,
    Provenance,
    Recogniser,
    read_json_release,
)


def sniff(candidate: Candidate) -> str | None:
    return "patsy-json" if candidate.starts_with(rb'\{\s*"patsy_version"') else None


def read_version(model: Model, found: Provenance) -> None:
    found.packages["patsy"] = read_json_release(model.path.read_bytes(), "patsy_version")


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="patsy-json",
            worker="formula_file",
            framework="patsy",
            saves=False,
            provenance=read_version,
        )
    ],
    recognisers=[Recogniser(sniff)],
    adapters=[Adapter(name="patsy", worker="adapter", module="patsy")],
)
