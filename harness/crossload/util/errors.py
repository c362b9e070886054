"""Exit statuses, and the errors that carry them to the command line."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILURE = 1
    USAGE = 2
    NO_ANSWER = 3


class CrossloadError(Exception):
    """Something that the user can act on. The text gives the place, the cause and the fix."""

    status = Exit.NO_ANSWER


class UsageError(CrossloadError):
    """The command line or the matrix is wrong."""

    status = Exit.USAGE


class PluginError(UsageError):
    """A plugin does not keep to the interface."""


class EnvError(CrossloadError):
    """An environment cannot be made or trusted. It costs that environment's cells, not the run."""


class StoreError(CrossloadError):
    """The team's store cannot be reached, or refuses."""


class UnreadableError(CrossloadError):
    """A file does not hold what it should."""


class Cancelled(Exception):
    """The pool was closed under a task, so what the task saw says nothing about its step."""
