"""What a model file records of the packages that wrote it, and of those that it needs."""

from crossload.catalogue.formats import FORMATS
from crossload.catalogue.interface import Provenance
from crossload.core.sources import Model
from crossload.environments.requirements import pin, read_requirements


def read_provenance(model: Model) -> Provenance:
    found = Provenance()
    entry = FORMATS.get(model.format)
    if entry is None:
        return found
    if entry.framework:
        found.packages[entry.framework] = None
    if entry.provenance:
        entry.provenance(model, found)
    if found.requirements:
        for requirement in read_requirements(found.requirements).named:
            version = pin(requirement)[1]
            found.packages[requirement.name] = version.public if version else None
    for name in entry.needs:
        found.packages.setdefault(name)
    return found
