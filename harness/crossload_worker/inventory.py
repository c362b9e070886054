"""What is really installed here, for the host to check against the lock."""

import glob
import importlib
import json
import os
import platform
import sys
from email.parser import BytesHeaderParser
from typing import Any, Dict, Iterator, Sequence
from urllib.parse import unquote, urlsplit


def take(preload: Sequence[str]) -> Dict[str, Any]:
    # First, since an import can add a folder of vendored packages to the path.
    packages, paths = _packages(), [*sys.path, *_editable(), sys.executable]
    modules = {name: importlib.import_module(name) for name in preload}
    return {
        "python": platform.python_version(),
        "modules": {name: str(getattr(m, "__version__", "")) for name, m in modules.items()},
        "packages": packages,
        "paths": list(dict.fromkeys(paths)),
    }


def _editable() -> Iterator[str]:
    """The projects that are installed in place. A finder can reach them, and not the path."""
    for folder in sys.path:
        for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
            with open(path, encoding="utf-8") as file:
                origin = json.load(file)
            if origin.get("dir_info", {}).get("editable"):
                yield unquote(urlsplit(origin["url"]).path)


def _packages() -> Dict[str, str]:
    found: Dict[str, str] = {}
    for folder in sys.path:
        for pattern in ("*.dist-info/METADATA", "*.egg-info/PKG-INFO"):
            for path in glob.glob(os.path.join(glob.escape(folder), pattern)):
                with open(path, "rb") as file:
                    metadata = BytesHeaderParser().parse(file)
                found.setdefault(str(metadata["Name"]), str(metadata["Version"]))
    return found
