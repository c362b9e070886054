import pytest

import saved


@pytest.fixture(scope="module")
def save(large_project):
    return lambda *arguments: saved.save(large_project(), *arguments)
