"""What the host knows of the bytes from jax.export."""

from crossload.plugin import Candidate, Format, Plugin, Recogniser


def _sniff(candidate: Candidate) -> str | None:
    """A FlatBuffer with no mark of its own, which holds a StableHLO module."""
    is_exported = candidate.starts_with(rb"[^\0]\0\0\0.*ML\xefR.{1,4}StableHLO_v")
    return "jax-export" if is_exported else None


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="jax-export",
            worker="exported",
            framework="jax",
            needs=["flatbuffers"],
            saves=False,
            image_layout="NHWC",
        )
    ],
    recognisers=[Recogniser(_sniff, 35)],
)
