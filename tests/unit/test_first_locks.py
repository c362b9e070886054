"""A lock that passed --locked with 0.1.0 still does, where a family now asks for other packages."""

from crossload import config
from crossload.config.listed import Resolver
from crossload.environments import platforms
from crossload.environments.lock import CondaPackage, Lock
from crossload.environments.locks import LockStore
from crossload.util.hashing import hash_value


def test_torch_from_conda_forge_on_arm(project):
    environments = "environments: {torch: {versions: [2.1.2]}}\n"
    project.cases({"a": ""}, {"a": "writers: torch, readers: torch"}, environments=environments)
    platform = platforms.named("linux-aarch64")
    frozen, usual = (LockStore(project.root, on, platform=platform) for on in (True, False))
    (environment,) = config.load(project.root / "matrix.yaml", Resolver(usual)).environments
    specs = ["mkl<2024.1", "numpy<2", "pytorch=2.1.2=cpu*"]
    asked = {"python": "3.11", "conda": specs, "packages": [], "paths": [], "requirements": []}
    conda = tuple(
        CondaPackage(name, version, "cpu_0", platform.name, f"{name}.conda", "0" * 64, True)
        for name, version in (("python", "3.11.9"), ("pytorch", "2.1.2"))
    )
    request = hash_value(asked | {"open": True})
    Lock(platform.name, request, conda, ()).save(usual.path(environment.lock_name))
    assert frozen.current(environment)
    assert not usual.current(environment)
