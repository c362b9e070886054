"""What a project's own files allow an upgrade to take."""

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from crossload.environments.exports import Wanted
from crossload.environments.platforms import marker_variables
from crossload.environments.project_limits import Limit, poetry_ranges, read_limits, unpinned


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        ("^1.2.3", "1.2.3 1.9", "1.2.2 2.0"),
        ("^0.14", "0.14.6", "0.15"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0", "0.9", "1.0"),
        ("~1.2.3", "1.2.9", "1.3"),
        ("~1", "1.9", "2"),
        ("~=1.2", "1.9", "2"),
        ("1.2.*", "1.2.7", "1.3"),
        ("1.2", "1.2.0", "1.2.1"),
        (">= 1.2, < 1.5, != 1.3", "1.4", "1.3 1.5"),
        (">=1.2 <1.5", "1.4", "1.5"),
        ("^1.2 || ^3", "1.3 3.1", "2.0 4.0"),
        ("*", "0.1 99", ""),
    ],
)
def test_poetrys_spellings(text, allowed, refused):
    limit = Limit("a", poetry_ranges(text))
    every = f"{allowed} {refused}".split()
    assert [version for version in every if limit.allows(Version(version))] == allowed.split()


def test_a_pin_in_a_list_is_no_limit():
    lines = ("a==1.2", "a>=1,<2", "a==1.*")
    assert [unpinned(Requirement(x)).allows(Version("3")) for x in lines] == [True, False, False]


def test_every_table_of_a_project_limits_and_only_some_install(project):
    project.write(
        "pyproject.toml",
        """
        [project]
        dependencies = ["a[fast]==1", "old<1; python_version < '3.9'"]
        optional-dependencies = {plots = ["b<2"], web = ["c<3"]}
        [dependency-groups]
        dev = ["d<4", {include-group = "other"}]
        [tool.uv]
        constraint-dependencies = ["e<5"]
        [tool.poetry.dependencies]
        python = "^3.9"
        f = [{version = "<1", python = "<3.10"}, {version = "<6", python = ">=3.10"}]
        g = {version = "<7", optional = true}
        """,
    )
    markers = marker_variables("linux-64", "3.11.9")
    limits = read_limits(project.root / "poetry.lock", Wanted(extras=["web"]), markers)
    assert list(map(str, limits)) == ["a==1", "b<2", "c<3", "d<4", "e<5", "f<6", "g<7"]
    assert [limit.name for limit in limits if limit.is_installed] == ["a", "c", "f"]
