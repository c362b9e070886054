"""The CI job and the .gitignore lines that `crossload init` adds to a repository."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from crossload.util.folders import display_path, write_text_atomically

# crossload has no public address, so each team names its own copy.
ACTION = "YOUR-ORG/crossload@main"
_WORKFLOW = """\
# Written by `crossload init`. It uses no secret and writes nothing, so it runs for Dependabot too.
name: Models

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          lfs: true
          persist-credentials: false
      # Fill in: the repository that holds your copy of crossload.
      - uses: {action}
"""
_GITLAB = """\
Add this to .gitlab-ci.yml, with crossload's path or git URL in ci-requirements.txt:

  crossload:
    image: python:3.12
    rules:
      - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    script:
      - pip install -r ci-requirements.txt
      - {command}
    artifacts:
      when: always
      paths: [{reports}]
      reports:
        junit: {junit}"""
_JENKINS = """\
Add this stage to the Jenkinsfile, with crossload's path or git URL in ci-requirements.txt:

  stage('Models') {{
    steps {{
      sh 'python3 -m venv .crossload-venv && .crossload-venv/bin/pip install -r ci-requirements.txt'
      withEnv(["PATH+CROSSLOAD=${{pwd()}}/.crossload-venv/bin"]) {{ sh {command} }}
    }}
    post {{ always {{ junit {junit} }} }}
  }}"""


def add_job(top: Path, folder: Path, ref: str | None) -> str:
    """Write the job for the matrix in `folder`, or for another CI give it. Returns what to say."""
    inner = folder.relative_to(top)
    branch = ref and ref.removeprefix("origin/")
    workflow = top / ".github" / "workflows" / "crossload.yml"
    if not any(workflow.parent.glob("*.y*ml")):
        steps = [["git", "fetch", "origin", f"+{branch}:{_full_name(ref)}"]] if ref else []
        steps += [["cd", inner.as_posix()]] if inner.parts else []
        command = " && ".join(map(shlex.join, [*steps, ["crossload", "run", "--runtime", "local"]]))
        reports = (inner / "artifacts" / "reports").as_posix()
        texts = {"command": command, "reports": reports, "junit": f"{reports}/junit.xml"}
        for name, template in ((".gitlab-ci.yml", _GITLAB), ("Jenkinsfile", _JENKINS)):
            if (top / name).is_file():
                return template.format_map({key: _quote(text) for key, text in texts.items()})
    if workflow.exists():
        return f"Kept {display_path(workflow)}, which exists already."
    inputs = {"base": branch, "working-directory": inner.as_posix() if inner.parts else None}
    lines = [f"          {key}: {_quote(text)}\n" for key, text in inputs.items() if text]
    given = "".join(["        with:\n", *lines]) if lines else ""
    write_text_atomically(workflow, _WORKFLOW.format(action=ACTION) + given)
    return f"Wrote {display_path(workflow)}. In it, replace {ACTION} with your copy of crossload."


def add_ignored(file: Path, patterns: Sequence[str]) -> list[str]:
    """Append those that a .gitignore lacks, and give them."""
    content = file.read_bytes() if file.exists() else b""
    # git reads no UTF-16, and what is appended to it would be of neither encoding.
    if b"\0" in content:
        raise UnicodeError(f"{display_path(file)} is not UTF-8, so git cannot read it.")
    present = {
        line.strip().strip("/") for line in content.decode("utf-8-sig", "replace").split("\n")
    }
    missing = [
        pattern
        for pattern in patterns
        if present.isdisjoint([pattern.strip("/"), pattern.split("/")[1]])
    ]
    if missing:
        ending = "\r\n" if b"\r\n" in content else "\n"
        lead = [""] if content and not content.endswith(b"\n") else []
        lines = [*lead, "# crossload's results, which hold input rows, and its locks", *missing, ""]
        with file.open("ab") as stream:
            stream.write(ending.join(lines).encode())
    return missing


def _full_name(ref: str) -> str:
    return f"refs/remotes/{ref}" if ref.startswith("origin/") else f"refs/heads/{ref}"


def _quote(text: str) -> str:
    """As YAML and Groovy both read it."""
    return json.dumps(text, ensure_ascii=False)
