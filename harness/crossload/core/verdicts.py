"""What can happen in a cell."""

from enum import StrEnum
from functools import cached_property


class Verdict(StrEnum):
    MATCH = "match"
    MISMATCH = "mismatch"
    LOAD_ERROR = "load-error"
    INFER_ERROR = "infer-error"
    CONVERT_ERROR = "convert-error"
    CACHE_ERROR = "cache-error"
    SLOWDOWN = "slowdown"
    CRASH = "crash"
    TIMEOUT = "timeout"
    WRITE_ERROR = "write-error"
    ENV_ERROR = "env-error"
    SKIPPED = "skipped"

    @cached_property
    def is_error(self) -> bool:
        """The cell has no answer: its artifact or environment could not be made or trusted."""
        return self in (Verdict.WRITE_ERROR, Verdict.ENV_ERROR)

    @cached_property
    def is_answer(self) -> bool:
        return not self.is_error and self is not Verdict.SKIPPED

    @cached_property
    def is_failure(self) -> bool:
        return self.is_answer and self is not Verdict.MATCH
