"""Lists a package's published releases."""

import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.environments.platforms import Platform
from crossload.environments.versions import parse_version
from crossload.util import network


def on_conda(entry: frameworks.Framework, platform: Platform) -> list[Version]:
    """List a framework's releases, if the catalogue takes it from conda-forge."""
    spec = next((pin for pin in entry.conda if "{version}" in pin), None)
    if spec is None or entry.prefers_wheels(platform.name):
        return []
    return of_conda_package(spec.format(version="*"), platform)


def of_conda_package(spec: str, platform: Platform) -> list[Version]:
    from crossload.environments import conda  # Slow to import, and so is unearth.

    return sorted(filter(None, map(parse_version, conda.versions(spec, platform))))


def on_pypi(name: str, options: Sequence[str], root: Path) -> dict[Version, bool]:
    """Each with whether it is yanked. uv has no command for this."""
    from unearth import PackageFinder
    from unearth.auth import MultiDomainBasicAuth
    from unearth.fetchers import PyPIClient

    main, others, links = network.indexes(options, root)
    trusted = network.uv_variables().get("UV_INSECURE_HOST", "").split()
    context = ssl.create_default_context(cafile=network.ca_bundle())
    with PyPIClient(trusted_hosts=trusted, verify=context, timeout=60) as client:
        # With no index, it takes PyPI.
        finder = PackageFinder(
            cast(Any, client), index_urls=filter(None, [main]), ignore_compatibility=True
        )
        finder.sources = [] if "--no-index" in options else finder.sources
        if "--no-index" not in options:
            for url in others:
                finder.add_index_url(url)
        client.auth = MultiDomainBasicAuth(False, [source["url"] for source in finder.sources])
        for url in links:
            finder.add_find_links(url)
        yanked: dict[Version, bool] = {}
        for file in finder.find_all_packages(name, allow_yanked=True):
            if version := parse_version(file.version or ""):
                yanked[version] = yanked.get(version, True) and file.link.is_yanked
    return yanked
