"""The part of a user's uv settings that crossload obeys: where to download from, and how.

Overrides, constraints, cut-off dates and the like would choose versions that nobody asked for.
"""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from crossload.util.errors import EnvError

_LOCATIONS = ("index-url", "extra-index-url", "find-links")
_KEYS = (
    *(*_LOCATIONS, "index", "no-index", "index-strategy", "keyring-provider", "offline"),
    *("allow-insecure-host", "native-tls", "system-certs", "http-proxy", "https-proxy", "no-proxy"),
)
_INDEX_KEYS = ("name", "url", "default", "explicit", "format", "authenticate", "ignore-error-codes")
# The starts of their names.
_VARIABLES = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_OFFLINE"),
    *("UV_KEYRING_PROVIDER", "UV_CREDENTIALS_DIR", "UV_INSECURE_HOST", "UV_NATIVE_TLS"),
    *("UV_SYSTEM_CERTS", "UV_HTTP_", "UV_REQUEST_TIMEOUT", "UV_CONCURRENT_", "UV_LINK_MODE"),
)


def is_obeyed(variable: str) -> bool:
    return not variable.startswith("UV_") or variable.startswith(_VARIABLES)


def read_index_settings(folder: Path) -> dict[str, Any]:
    """Read the files that uv would find from this folder, and merge them as uv does."""
    merged: dict[str, Any] = {}
    for path, table in _tables(folder):
        for settings in (table.get("pip", {}), table):
            for key in settings.keys() & set(_KEYS):
                value = _absolute(key, settings[key], path.parent)
                if isinstance(value, list):
                    merged.setdefault(key, []).extend(value)
                else:
                    merged.setdefault(key, value)
    # An index of the nearer file hides one of the same name, and there is only one default.
    indexes: dict[str, dict[str, Any]] = {}
    for index in merged.get("index", []):
        indexes.setdefault("" if index.get("default") else index.get("name", index["url"]), index)
    return merged | ({"index": list(indexes.values())} if indexes else {})


def _tables(folder: Path) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    """The project's, the user's and the system's."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield Path(chosen).absolute(), _read(Path(chosen))
        return
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        return
    folder = folder.absolute()
    project = (
        p / name for p in (folder, *folder.parents) for name in ("uv.toml", "pyproject.toml")
    )
    user = [Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "uv", "uv.toml")]
    shared = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    for candidates in (project, user, (Path(top, "uv", "uv.toml") for top in shared)):
        for path in filter(os.path.isfile, candidates):
            table = _read(path)
            if path.name == "uv.toml" or "uv" in table.get("tool", {}):
                yield path, table if path.name == "uv.toml" else table["tool"]["uv"]
                break


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        if path.name == "pyproject.toml":  # uv passes over it too.
            return {}
        raise EnvError(f"cannot read uv's settings in {path}: {error}") from error


def _absolute(key: str, value: Any, folder: Path) -> Any:
    """A setting whose paths no longer depend on the file that it stood in."""
    if isinstance(value, list):
        return [_absolute(key, item, folder) for item in value]
    if key == "index":
        kept = {name: value[name] for name in _INDEX_KEYS if name in value}
        return kept | {"url": _absolute("index-url", value.get("url", ""), folder)}
    if key in _LOCATIONS and "://" not in value and (folder / value).exists():
        return str(folder / value)
    return value
