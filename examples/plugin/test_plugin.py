from pathlib import Path

from crossload_patsy.host import PLUGIN

from crossload.testing import check_plugin


def test_it_conforms() -> None:
    check_plugin(PLUGIN, samples={Path(__file__).with_name("fare.json"): "patsy-json"})
