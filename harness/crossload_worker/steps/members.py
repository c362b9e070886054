"""Lists a suite's members, as this environment's release has them."""

import json
import os

from crossload_worker.base.journal import Journal
from crossload_worker.base.request import ListMembers, Request
from crossload_worker.sdk import suites


def list_members(request: Request, task: ListMembers, journal: Journal) -> None:
    hooks = journal.during("import", suites.hooks_of, task.suite)
    members = journal.during("list", lambda: [member._asdict() for member in hooks.members()])
    folder = os.path.join(request.outbox, "outputs")
    os.makedirs(folder)
    with open(os.path.join(folder, "members.json"), "w", encoding="utf-8") as file:
        json.dump({"schema": 1, "members": members}, file)
