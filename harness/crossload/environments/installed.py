"""Reads what a virtual environment, or a conda one, has installed."""

import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from crossload.environments.versions import parse_version
from crossload.util.errors import UsageError

_ASK = "import json, sys; print(json.dumps([sys.version_info[:2], sys.prefix, sys.path]))"
_METADATA = re.compile(r"site-packages/([^/]+?)-\d[^/]*\.(?:dist|egg)-info")
# No model needs them.
_TOOLS = ("crossload", "pip")


@dataclass(frozen=True)
class Installed:
    python: str
    # Those that an index can supply.
    versions: dict[str, str] = field(default_factory=dict)
    # For those of them that conda installed, what to ask of it.
    conda: dict[str, str] = field(default_factory=dict)
    # The others, each with the reason in words.
    left_out: dict[str, str] = field(default_factory=dict)
    # The top-level modules of each.
    modules: dict[str, set[str]] = field(default_factory=dict)


def find_python(path: Path) -> Path | None:
    """Give the interpreter, if this is an environment's folder or its python."""
    if (path / "pyvenv.cfg").is_file() or (path / "conda-meta").is_dir():
        return path / "bin" / "python"
    return path if path.is_file() and re.fullmatch(r"python[\d.]*", path.name) else None


def read_installed(python: Path) -> Installed:
    try:
        done = subprocess.run([python, "-I", "-c", _ASK], capture_output=True, check=True)
        (major, minor), prefix, folders = json.loads(done.stdout.splitlines()[-1])
    except (OSError, subprocess.CalledProcessError, ValueError, IndexError) as error:
        raise UsageError(f"{python} does not run, so its packages cannot be read.") from error
    found = Installed(f"{major}.{minor}")
    from_conda = dict(_list_conda_specs(Path(prefix)))
    for distribution in distributions(path=folders):
        name = canonicalize_name(next(iter(distribution.metadata.get_all("Name") or []), ""))
        if not name or name in _TOOLS or name in found.modules:
            continue
        files = distribution.files or []
        found.modules[name] = {file.parts[0].partition(".")[0] for file in files if file.parts}
        if name in from_conda:
            found.conda[name] = from_conda[name]
        elif reason := _why_not_on_an_index(distribution):
            found.left_out[name] = reason
            continue
        found.versions[name] = distribution.version
    return found


def _list_conda_specs(prefix: Path) -> Iterator[tuple[str, str]]:
    for file in sorted(prefix.glob("conda-meta/*.json")):
        record = json.loads(file.read_bytes())
        for name in set(_METADATA.findall("\n".join(record.get("files", [])))):
            yield canonicalize_name(name), f"{record['name']}={record['version']}"


def _why_not_on_an_index(distribution: Distribution) -> str | None:
    if origin := distribution.read_text("direct_url.json"):
        is_editable = json.loads(origin).get("dir_info", {}).get("editable")
        return "editable" if is_editable else "installed from a path or a URL"
    # `setup.py develop` leaves its metadata among the sources.
    if not Path(str(distribution.locate_file(""))).name.endswith("-packages"):
        return "editable"
    return None if parse_version(distribution.version) else "its version is not valid"
