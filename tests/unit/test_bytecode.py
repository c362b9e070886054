import py_compile
import sys

import pytest

from crossload.runtimes.bytecode import share_bytecode

COMPILED = f"pkg/__pycache__/core.{sys.implementation.cache_tag}.pyc"


def install(prefix, digest):
    site = prefix / f"lib/python3.{sys.version_info.minor}/site-packages"
    for folder in ("pkg", "pkg-1.0.dist-info"):
        (site / folder).mkdir(parents=True)
    (site / "pkg/core.py").write_text("answer = 1\n")
    (site / "pkg-1.0.dist-info/RECORD").write_text(f"pkg/core.py,sha256={digest},11\n")
    return site


@pytest.mark.parametrize(("digest", "is_shared"), [("same", True), ("rebuilt", False)])
def test_only_the_same_source_gets_another_environments_bytecode(tmp_path, digest, is_shared):
    py_compile.compile(install(tmp_path / "old", "same") / "pkg/core.py")
    site = install(tmp_path / "new", digest)
    share_bytecode(tmp_path / "new")
    assert (site / COMPILED).exists() == is_shared
