import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from crossload.util.folders import remove
from support import Project, environment_images

pytest.register_assert_rewrite("altered", "saved")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A folder that keeps the tests' environments from one run to the next.
KEPT_CACHE = os.environ.get("CROSSLOAD_TEST_CACHE")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "thorough_in_docker" in item.keywords and item.callspec.params["runtime"] == "docker":
            item.add_marker("thorough")
        is_slow = item.path.parent.name not in ("unit", "integration", "gpu")
        if is_slow and "also_in_ci" not in item.keywords:
            item.add_marker("nightly")


@pytest.fixture
def project(tmp_path):
    """An empty folder for a matrix and its recipes."""
    return Project(tmp_path)


@pytest.fixture(scope="session")
def daemon():
    """The Docker client. The environment images that the tests build are removed afterwards."""
    import docker  # tests/gpu runs on hosts that lack it.

    try:
        client = docker.from_env()
        client.ping()
    except docker.errors.DockerException as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"no Docker daemon answers: {error}")

    def built():
        return [*environment_images(client), *environment_images(client, "crossload/conda")]

    before = set(built())
    yield client
    for tag in built():
        if tag not in before:
            client.api.remove_image(tag, force=True)
    client.close()


@pytest.fixture(scope="session")
def own_base(daemon):
    """Variables that name a new base image, with /etc/company in it. Nothing is built on it yet."""
    from crossload.runtimes.base_image import find_base

    name = f"crossload-test/company:{uuid.uuid4().hex}"
    command = ["touch", "/etc/company"]
    container = daemon.containers.create(find_base(daemon, print), command, network_mode="none")
    container.start()
    container.wait()
    container.commit(*name.split(":"))
    container.remove()
    yield {"CROSSLOAD_BASE_IMAGE": name}
    daemon.api.remove_image(name, force=True)


@pytest.fixture(scope="session", params=["docker", "local"])
def runtime(request):
    if request.param == "docker":
        request.getfixturevalue("daemon")
    return request.param


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    """Makes projects that run real environments. They share a cache of their own, and locks."""
    cache, locks = KEPT_CACHE or tmp_path_factory.mktemp("cache"), tmp_path_factory.mktemp("locks")

    def new_project(runtime="local", own_locks=False):
        # A space and an accent, as users' folders have.
        project = Project(tmp_path_factory.mktemp("project") / "my café", runtime)
        project.root.mkdir()
        project.variables["CROSSLOAD_CACHE"] = str(cache)
        if not own_locks:
            (project.root / "images").symlink_to(locks)
        return project

    yield new_project
    # It takes minutes, and CI's machine is thrown away.
    if not KEPT_CACHE and not os.environ.get("CI"):
        remove(cache)


@pytest.fixture(scope="session")
def free_disk(new_project):
    """Removes the local environments, and the packages that they were made from."""
    cache = Path(new_project().variables["CROSSLOAD_CACHE"])
    return lambda: KEPT_CACHE or remove(cache)


@pytest.fixture(scope="module")
def large_project(new_project, free_disk):
    """Makes projects whose environments take gigabytes. They go when the module's tests end."""
    yield lambda: new_project(own_locks=True)
    free_disk()


@pytest.fixture(scope="module")
def save(large_project):
    from saved import save

    return lambda *arguments, **others: save(large_project(), *arguments, **others)
