"""The copy of a requirements file that `crossload upgrade` hands back."""

import pytest
from packaging.version import Version

from crossload.commands.upgrade_files import move_pins

OLD = {"scikit-learn": Version("1.6.1"), "torch": Version("2.5.1")}
NEW = {"scikit-learn": Version("1.7.2"), "torch": Version("2.6.0")}


@pytest.mark.parametrize(
    ("line", "moved"),
    [
        ("Scikit_Learn[tests] == 1.6.1  # why\r\n", "Scikit_Learn[tests] == 1.7.2  # why\r\n"),
        ("torch==2.5.1+cpu", "torch==2.6.0+cpu"),
        ("torch==2.2.2 ; sys_platform == 'darwin'", None),
        ("torch==2.5.*", None),
        ("# torch==2.5.1", None),
        ("six==1.17.0", None),
    ],
)
def test_only_the_baselines_pins_move(line, moved):
    assert move_pins(line, OLD, NEW) == (moved or line)
