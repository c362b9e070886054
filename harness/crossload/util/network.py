"""Carries a machine's index and CA settings, which are usually pip's, over to uv and rattler."""

import configparser
import os
import platform
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from crossload.util import uv_config
from crossload.util.credentials import LOGIN_ADVICE, has_misplaced_login
from crossload.util.errors import EnvError

# uv's own options, which take NAME=URL.
NAMED = ("--default-index ", "--index ")


def uv_variables(options: Sequence[str] = ()) -> dict[str, str]:
    """The environment for uv. Of its own variables, none reaches it that could choose a version."""
    pip = _pip_settings()
    expanded = re.findall(r"\$\{(\w+)\}", " ".join(options))
    shell = {k: v for k, v in os.environ.items() if uv_config.is_obeyed(k) or k in expanded}
    # As in pip, a requirements file's --index-url wins over the machine's.
    own_index = any(option.startswith(("-i", "--index-url")) for option in options)
    chosen = own_index or "UV_INDEX_URL" in os.environ
    inferred = {
        "UV_DEFAULT_INDEX": None if chosen else pip.get("index-url"),
        "UV_EXTRA_INDEX_URL": " ".join(pip.get("extra-index-url", "").split()),
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "SSL_CERT_FILE": ca_bundle(),
        "UV_SYSTEM_CERTS": "true",
    }
    settings = {name: value for name, value in inferred.items() if value}
    settings |= {**shell, "UV_PYTHON_DOWNLOADS": "never", "NO_COLOR": "1"}
    main, others = ([o.removeprefix(flag) for o in options if o.startswith(flag)] for flag in NAMED)
    if main:
        settings["UV_DEFAULT_INDEX"] = main[0]
    if others:
        settings["UV_INDEX"] = " ".join([*others, *settings.get("UV_INDEX", "").split()])
        # One that the project keeps for a single package may have other releases of the rest.
        settings.setdefault("UV_INDEX_STRATEGY", "unsafe-first-match")
    return settings


def uv_settings(options: Sequence[str], folder: Path) -> dict[str, Any]:
    """The file of settings for uv. Its variables win over these.

    uv stops at the first index that has a package's name, and pip takes the best release of any.
    An extra index that was set up for pip gets the rule in between: the next index is asked only if
    no release fits, so a higher version on PyPI never displaces a private package. Indexes that
    were set up for uv keep uv's rule, which their owners may rely on.
    """
    settings = uv_config.read_index_settings(folder)
    in_requirements = any(option.startswith("--extra-index-url") for option in options)
    for_pip = in_requirements or _pip_settings().get("extra-index-url")
    listed = (i for i in settings.get("index", []) if not (i.get("default") or i.get("explicit")))
    variables = map(os.environ.get, ("UV_INDEX", "UV_EXTRA_INDEX_URL"))
    if for_pip and not any([*listed, *variables, settings.get("extra-index-url")]):
        settings.setdefault("index-strategy", "unsafe-first-match")
    return settings


def indexes(options: Sequence[str], folder: Path) -> tuple[str | None, list[str], list[str]]:
    """Where uv would look, given a requirements file's options: the index, others, and links."""
    given = [re.split(r"[\s=]+", option, maxsplit=1) for option in map(os.path.expandvars, options)]
    variables = uv_variables(options)

    def listed(flags: Sequence[str], *names: str) -> list[str]:
        own = [pair[1] for pair in given if pair[0] in flags and len(pair) == 2]
        found = [*own, *(url for name in names for url in variables.get(name, "").split())]
        # uv's own can be given a name, as in internal=URL.
        return [re.sub(r"^[\w.-]+=", "", url) for url in found]

    main = listed(("-i", "--index-url"), "UV_DEFAULT_INDEX", "UV_INDEX_URL")
    others = listed(("--extra-index-url",), "UV_INDEX", "UV_EXTRA_INDEX_URL")
    links = [
        url for item in listed(("-f", "--find-links"), "UV_FIND_LINKS") for url in item.split(",")
    ]
    configured = uv_config.read_index_settings(folder)
    for index in configured.get("index", []):
        if index.get("format") == "flat":
            links.append(index["url"])
        elif not index.get("explicit"):
            (main if index.get("default") else others).append(index["url"])
    others += configured.get("extra-index-url", [])
    links += configured.get("find-links", [])
    return next(iter(main), configured.get("index-url")), others, links


def local_folder(location: str, root: Path) -> Path | None:
    """The folder that an index or a link is, if it is one."""
    is_url = location.startswith("file://")
    path = root / (unquote(urlsplit(location).path) if is_url else location)
    return path if os.path.isdir(path) else None


def refuse_misplaced_logins(options: Sequence[str], folder: Path) -> None:
    """uv would quote such a URL in pieces, which could no longer be told for a password."""
    main, others, links = indexes(options, folder)
    if any(map(has_misplaced_login, [main or "", *others, *links])):
        raise EnvError(f"an index has a login that cannot be read. {LOGIN_ADVICE}")


def ca_bundle() -> str | None:
    names = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
    return next(filter(None, map(os.environ.get, names)), None) or _pip_settings().get("cert")


def conda_channel() -> str:
    return os.environ.get("CROSSLOAD_CONDA_CHANNEL") or "conda-forge"


def _pip_settings() -> dict[str, str]:
    """What pip's files say, and then its variables."""
    parser = configparser.RawConfigParser(strict=False)
    parser.read(_pip_files(), encoding="utf-8-sig")
    sections = filter(parser.has_section, ("global", "install"))
    pairs = [pair for section in sections for pair in parser.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in pairs}


def _pip_files() -> list[Path]:
    """From the weakest to the strongest."""
    import platformdirs  # A host that only runs its own interpreters need not have it.

    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    shared = platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep)
    system = map(Path, [*shared, "/etc"])
    own = platformdirs.user_config_path("pip")
    if platform.system() == "Darwin" and not own.is_dir():
        own = Path.home() / ".config" / "pip"
    user = [] if chosen and os.path.exists(chosen) else [Path.home() / ".pip", own]
    files = [folder / "pip.conf" for folder in (*system, *user, Path(sys.prefix))]
    return [*files, Path(chosen)] if chosen else files
