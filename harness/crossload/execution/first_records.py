"""How to load an artifact that 0.1.0 published, whose record does not say."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from crossload.catalogue.frameworks import FORMATS
from crossload.core.matrix import CUSTOM, Case, Record
from crossload.core.recipes import definitions
from crossload.core.steps import Bundle
from crossload.sources.models.recognise import recognise
from crossload.util.errors import UnreadableError

# How the host starts an index of inputs. A worker's entries have `dtype` second.
_SUPPLIED_INDEX = b'"file": "0.npy",\n   "dtype"'


def infer_how_to_load(
    record: Record, case: Case, needs: Mapping[str, Bundle]
) -> Mapping[str, object]:
    """As Record.model has it. If `uncertain`, a worker tells a recipe's by its file's name."""
    names = sorted({Path(name).parts[1] for name in record.files if name.startswith("model/")})
    if not names or (case.code.recipe and "build" in definitions(case.code.recipe)):
        return {}
    name = names[0]
    if names[1:] and "model" in needs:
        with suppress(UnreadableError, OSError):
            name = recognise(needs["model"].folder / "model", None).path.name
    index = needs["inputs"].folder / "inputs" / "index.json" if "inputs" in needs else None
    is_users = bool(case.model) or bool(index and _SUPPLIED_INDEX in index.read_bytes())
    if record.format == CUSTOM:
        return {"name": name} if is_users else {}
    is_users = is_users or (record.format in FORMATS and not FORMATS[record.format].saves)
    return {"name": name, **case.options, "uncertain": not is_users}
