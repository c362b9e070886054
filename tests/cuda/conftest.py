from dataclasses import replace

import pytest

from crossload.runtimes.containers import Daemon


@pytest.fixture
def no_device(monkeypatch):
    """A container is that of a CUDA step in all but the device, which the daemon may not have."""
    run = Daemon.run

    def without_device(*arguments):
        return run(*arguments[:-1], replace(arguments[-1], gpu=None))

    monkeypatch.setattr(Daemon, "run", without_device)
