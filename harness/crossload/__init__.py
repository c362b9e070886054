"""Find out whether saved models still load, and give the same numbers, in another environment."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = ["CellReport", "CheckReport", "CrossloadError", "UsageError", "check"]

if TYPE_CHECKING:
    from crossload.api.checking import check
    from crossload.api.report import CellReport, CheckReport
    from crossload.util.errors import CrossloadError, UsageError
else:
    _HOMES = {
        "check": "api.checking",
        "CellReport": "api.report",
        "CheckReport": "api.report",
        "CrossloadError": "util.errors",
        "UsageError": "util.errors",
    }

    def __getattr__(name: str) -> object:
        """The engine is slow to import, and the command line often does without it."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
