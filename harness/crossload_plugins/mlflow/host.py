"""What the host knows of an MLflow model's folder."""

from crossload.plugin import (
    Candidate,
    Format,
    Model,
    Plugin,
    Provenance,
    Recogniser,
    TakesText,
    UnreadableError,
    display_path,
)


def _sniff(candidate: Candidate) -> str | None:
    return "mlflow" if candidate.holds("MLmodel") else None


def _read(model: Model, found: Provenance) -> None:
    import yaml  # Slow to import, and every command loads this module.

    file = model.path / "MLmodel"
    try:
        described = yaml.load(file.read_bytes(), yaml.BaseLoader)
        found.python = described["flavors"]["python_function"].get("python_version")
    except (OSError, yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise UnreadableError(
            f"{display_path(file)} does not describe a python_function flavour."
        ) from error
    if (model.path / "requirements.txt").is_file():
        found.requirements = model.path / "requirements.txt"


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="mlflow",
            worker="pyfunc",
            saves=False,
            needs=["mlflow"],
            is_folder=True,
            holds_bytecode=True,
            takes_text=TakesText.MAYBE,
            provenance=_read,
        )
    ],
    recognisers=[Recogniser(_sniff)],
    variables={"MLFLOW_DISABLE_TELEMETRY": "true"},
)
