"""How a container must be set up on this kind of daemon, to use a worker's folders."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Confinement:
    uid: int
    gid: int
    security_options: tuple[str, ...]
    # False if nobody in a container is the user who owns the host's folders.
    can_share_folders: bool


def confinement_for(info: Mapping[str, Any]) -> Confinement:
    """From what `docker info` says."""
    features = {option.split(",")[0] for option in info.get("SecurityOptions") or []}
    # Podman has a field of its own.
    is_rootless = "name=rootless" in features or info.get("Rootless")
    is_remapped = "name=userns" in features
    # Under a rootless daemon, root is the user. Under userns-remap, it is the one sure to exist.
    uid, gid = (0, 0) if is_rootless or is_remapped else (os.getuid(), os.getgid())
    options = []
    # With it, the snap's AppArmor profile lets no program start.
    if not info.get("DockerRootDir", "").startswith("/var/snap/"):
        options.append("no-new-privileges")
    # The other way is to relabel the folders, and through them the user's linked files.
    if "name=selinux" in features:
        options.append("label=disable")
    return Confinement(uid, gid, tuple(options), can_share_folders=not is_remapped)
