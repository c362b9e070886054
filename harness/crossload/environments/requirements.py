"""What crossload must know of a requirements file. uv reads the file itself when it locks."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from crossload.catalogue.frameworks import project
from crossload.core.matrix import Environment
from crossload.environments.versions import parse_version
from crossload.util.errors import UsageError

_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[\s=]*(.+)")
_INDEX = re.compile(r"(-i|--index-url|--extra-index-url|-f|--find-links|--no-index)[\s=]*(.*)")
# A name, and the version if there is just one: `a=1.2=build`, `a ==1.2 build` or `a 1.2.*`.
CONDA_SPEC = re.compile(r"(?:conda-forge::)?(\w[\w.-]*)(?:[\s=]+(\d\w*(?:\.\w+)*)|$|[\s=<>!~\[])")
# What pip-compile and uv write at the top of a file.
_COMPILED_FOR = re.compile(r"^#.*(?:with [Pp]ython |--python-version[ =])(3\.\d+)", re.MULTILINE)


@dataclass
class Requirements:
    # Every line that means something, of the file and of those it includes.
    lines: list[str] = field(default_factory=list)
    # The packages that it asks for by name.
    named: list[Requirement] = field(default_factory=list)
    # What the files under `-c` allow.
    constraints: list[Requirement] = field(default_factory=list)
    # Where to download from. A lock leaves that out, so installing needs these again.
    index_options: list[str] = field(default_factory=list)
    has_paths: bool = False
    # The Python that it was compiled for.
    python: str | None = None


def pin(requirement: Requirement) -> tuple[str, Version | None]:
    """Its project, and its version if it allows just one."""
    exact = [spec.version for spec in requirement.specifier if spec.operator in ("==", "===")]
    version = parse_version(exact[0].removesuffix(".*")) if exact else None
    return project(requirement.name), version


def without_versions(requirement: Requirement) -> str:
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    marker = f" ; {requirement.marker}" if requirement.marker else ""
    return f"{requirement.name}{extras}{marker}"


def conda_pin(spec: str) -> tuple[str, Version | None]:
    match = CONDA_SPEC.match(spec)
    assert match
    return project(match[1]), parse_version(match[2] or "")


def read_requirements(path: Path) -> Requirements:
    found = Requirements()
    _read(path, found, seen=set(), constraints=False)
    return found


def index_options(environment: Environment) -> tuple[str, ...]:
    """Where to download from, which a lock leaves out."""
    file = environment.requirements
    return *(read_requirements(file).index_options if file else []), *environment.index_options


def included_by(path: Path) -> list[Path]:
    """The files and folders that a requirements file names, or a conda environment's `pip` list."""
    named = []
    for raw in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        line = re.sub(r"^\s*(- )?|\s+#.*|\s+$", "", raw)
        if match := _INCLUDE.fullmatch(line) or re.fullmatch(r"(-f|--find-links)[\s=]*(.+)", line):
            named.append(path.parent / match[2])
    return named


def _read(path: Path, found: Requirements, seen: set[Path], constraints: bool) -> None:
    if path.resolve() in seen:
        return
    # uv is given the file that a link leads to, and finds what that includes from there.
    path = path.resolve() if path.is_symlink() else path
    seen.add(path.resolve())
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read {path} as UTF-8 text: {error}") from error
    if compiled := _COMPILED_FOR.search(text):
        found.python = found.python or compiled[1]
    for raw in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        if not line:
            continue
        found.lines.append(line)
        if include := _INCLUDE.fullmatch(line):
            limits = constraints or include[1] in ("-c", "--constraint")
            _read(path.parent / include[2], found, seen, limits)
        elif option := _INDEX.fullmatch(line):
            local = path.parent / option[2]
            is_folder = option[1] in ("-f", "--find-links") and local.exists()
            found.index_options.append(f"-f {local.absolute().as_uri()}" if is_folder else line)
        else:
            try:
                requirement = Requirement(re.split(r"\s--", line)[0])
                (found.constraints if constraints else found.named).append(requirement)
            except InvalidRequirement:
                # A path or an option. uv reports it if it is neither.
                found.has_paths |= not line.startswith("--") or line.startswith("--editable")
