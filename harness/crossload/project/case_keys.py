"""Hashes all that a case's results rest on, besides what is stored.

That is its settings, code, model, inputs, locks and waivers, and the machine.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from crossload.core.matrix import Case, Code, Environment
from crossload.core.outcomes import Bundle, Outcomes
from crossload.core.steps import Cell, Step, UserFiles
from crossload.execution.keys import processor
from crossload.execution.scheduler import Reuse
from crossload.execution.snapshot import snapshots
from crossload.execution.worker_client import host_variables
from crossload.project.step_runner import StepRunner, users_files
from crossload.util.hashing import hash_value


@dataclass(frozen=True, eq=False)
class CaseWork:
    """The selected cells of one case, and their steps."""

    case: Case
    cells: Sequence[Cell]
    steps: Mapping[Step, Reuse]

    @cached_property
    def files(self) -> list[UserFiles]:
        return users_files(self.steps, (cell.expected for cell in self.cells if not cell.skip))

    @cached_property
    def environments(self) -> list[Environment]:
        return list(dict.fromkeys(step.environment for step in self.steps))

    @cached_property
    def codes(self) -> list[Code]:
        return list(dict.fromkeys(step.code for step in self.steps))


def case_keys(
    runner: StepRunner, imports: Mapping[CaseWork, Sequence[str]], supplied: Outcomes
) -> dict[CaseWork, str]:
    """`imports` has the places in the user's code that each case's steps looked at."""
    gpus, known = runner.options.gpus, runner.project.matrix.known
    locks = runner.current_locks()
    taken = snapshots({code for work in imports for code in work.codes})

    @cache
    def hash_environment(environment: Environment, may_run: bool) -> str:
        lock, lack = locks.get(environment), gpus.lack(environment)
        said: list[object] = [environment, lock and (lock.digest, lock.request), lack]
        if lock and may_run and not lack:
            said += [runner.runtimes.of(environment).identity(), processor(), host_variables()]
            said.append(environment.needs_gpu and gpus.identity)
        return hash_value(repr(said))

    def key(work: CaseWork) -> str:
        may_run = set(work.steps.values()) != {Reuse.LAST}
        given = (supplied[files].result for files in work.files)
        waivers = [(e, e.expired) for e in known if any(map(work.case.could_have, e.cells))]
        return hash_value(
            [
                runner.project.options.show_rows,
                repr([work.case, waivers]),
                [cell.id for cell in work.cells],
                [hash_environment(environment, may_run) for environment in work.environments],
                [[taken[code].key, taken[code].fingerprints(imports[work])] for code in work.codes],
                [one.digest if isinstance(one, Bundle) else repr(one) for one in given],
            ]
        )

    return {work: key(work) for work in imports}
