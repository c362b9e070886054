"""A check keeps to its own model, and keeps no credential."""

import hashlib
import shlex
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from support import pickled

SPECS = "--from=python==3.6 numpy==1.13.3", "--to=python==3.11 numpy==2.2.6"
ARGUMENTS = "--code=rule.py", "--inputs=rows.npy", *SPECS
BROKEN = "class Broken:\n    def predict(self, rows):\n        return rows * int(np.__version__[0])"


@pytest.fixture
def project(new_project):
    project = new_project(own_locks=True).model("rows * 2", imports=BROKEN)
    np.save(project.root / "rows.npy", [1.0, 2.0])
    return project


@pytest.mark.thorough
def test_two_checks_of_models_with_one_name_never_share_a_verdict(project):
    for folder, name in (("good", "Rule"), ("bad", "Broken")):
        project.write(f"{folder}/model.pkl", "").write_bytes(pickled("rule", name))
    for _ in range(2):
        bad, good = (project.start("check", f"{n}/model.pkl", *ARGUMENTS) for n in ("bad", "good"))
        said, _ = bad.communicate()
        good.communicate()
        assert (bad.returncode, good.returncode) == (1, 0)
    assert project("check", "good/model.pkl", *ARGUMENTS).status == 0
    (rerun,) = (shlex.split(line)[2:] for line in said.splitlines() if "rerun:" in line)
    assert project(*rerun).status == 1


def test_a_urls_password_and_signature_are_kept_nowhere(project):
    project.variables["CROSSLOAD_DOWNLOADS"] = str(project.root / "downloads")
    digest = hashlib.sha256((project.root / "rule.pkl").read_bytes()).hexdigest()
    handler = partial(SimpleHTTPRequestHandler, directory=project.root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}/%s?sig=hunter3#sha256=%s"
        absent = project("check", url % ("absent.pkl", "0" * 64), *ARGUMENTS)
        found = project("check", url % ("rule.pkl", digest), *ARGUMENTS)
        server.shutdown()
    assert (absent.status != 0, found.status) == (True, 0)
    assert "hunter" not in absent.stdout + absent.stderr + found.stdout + found.stderr
    assert subprocess.run(["grep", "-rqF", "hunter", project.root]).returncode == 1


@pytest.mark.parametrize(
    "password", ["hunter2/hunter3", "hunter2#hunter3", "hunter2?hunter3", "hunter2@3"]
)
def test_an_indexs_password_is_kept_nowhere_whatever_it_holds(project, password):
    project.write("../new.txt", f"--index-url http://me:{password}@127.0.0.1:1/simple\nsix==1.17.0")
    project.variables["UV_HTTP_RETRIES"] = "0"
    run = project("check", "rule.pkl", *ARGUMENTS[:-1], "--to=../new.txt")
    assert run.status in (2, 3)
    assert "hunter" not in run.stdout + run.stderr
    assert subprocess.run(["grep", "-rqF", "hunter", project.root]).returncode == 1
