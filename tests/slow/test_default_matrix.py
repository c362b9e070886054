"""The whole default matrix, in both runtimes."""

from support import ROOT


def test_both_runtimes_give_the_same_verdicts(new_project, daemon):
    arguments = ["-f", ROOT / "matrix.yaml", "--artifacts", "artifacts", "--locked"]
    docker, local = (new_project(runtime)("run", *arguments) for runtime in ("docker", "local"))
    assert (docker.status, local.status) == (0, 0), (docker, local)
    assert docker.verdicts == local.verdicts
    assert {cell["control"] for cell in docker.cells.values()} == {"match"}
    assert not any(cell["weak"] for cell in docker.cells.values())
