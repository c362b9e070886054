"""Every built-in plugin conforms, and one that does not is refused with the cause."""

import importlib
import sys

import pytest

from crossload.catalogue import registry
from crossload.cli import main
from crossload.testing import PluginError, check_plugin
from support import ROOT

HOST = """\
from crossload.plugin import Adapter, Format, Plugin, Recogniser

PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[Format(name="tiny", worker="tiny_file", file="model.tiny")],
    recognisers=[Recogniser(lambda candidate: "tiny" if candidate.starts_with(b"TINY") else None)],
    adapters=[Adapter(name="tiny", worker="adapter", module="tiny")],
)
"""
ADAPTER = """\
import tiny
from crossload_worker.sdk.hooks import AdapterHooks

HOOKS = AdapterHooks(owns=lambda model: True, runner=lambda model: None, scramble=lambda m, n: None)
"""
FORMAT = """\
from crossload_worker.sdk.hooks import FormatHooks

HOOKS = FormatHooks(load=lambda path, options: None, save=lambda model, path: None)
"""
FILES = {"host.py": HOST, "worker/adapter.py": ADAPTER, "worker/tiny_file.py": FORMAT}


@pytest.mark.parametrize("name", registry.plugins())
def test_a_built_in_plugin_conforms(name):
    assert check_plugin(registry.plugins()[name]) is None


def test_each_folder_has_its_entry_point():
    folders = {path.parent.name for path in ROOT.glob("harness/crossload_plugins/*/host.py")}
    assert folders == set(registry.plugins())


@pytest.fixture
def write_plugin(project, monkeypatch):
    """Writes the sound plugin with one text replaced, and gives its package's name."""
    package = f"tiny_{abs(hash(project.root))}"
    monkeypatch.syspath_prepend(project.root)

    def write_plugin(old="", new=""):
        for name, text in {"__init__.py": "", "worker/__init__.py": "", **FILES}.items():
            project.write(f"{package}/{name}", text.replace(old, new) if old else text)
        importlib.invalidate_caches()
        return package

    yield write_plugin
    for name in [name for name in sys.modules if name.startswith(package)]:
        del sys.modules[name]


def test_a_sound_plugin_passes_with_its_sample(project, write_plugin):
    plugin = importlib.import_module(f"{write_plugin()}.host").PLUGIN
    check_plugin(plugin, {project.write("a.tiny", "TINY"): "tiny"})
    with pytest.raises(PluginError, match=r"b\.tiny is recognised as None"):
        check_plugin(plugin, {project.write("b.tiny", "HUGE"): "tiny"})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (", scramble=lambda m, n: None", "", "missing 1 required .* 'scramble'"),
        ("scramble=lambda m, n: None", "scramble=None", "`scramble` must take 2 arguments"),
        ("scramble=", "sead=None, scramble=", "unexpected keyword argument 'sead'"),
        ("load=lambda path, options", "load=lambda path", "`load` must take 2 arguments"),
        (", save=lambda model, path: None", "", "needs the hook `save`"),
        ("HOOKS = Adapter", "HOOK = Adapter", "HOOKS must be AdapterHooks"),
        ('worker="adapter"', 'worker="adaptor"', "No module named .*adaptor"),
        ("import tiny", "(tiny := 1)", "adapter.py is not Python 3.6"),
        ('name="tiny", worker="tiny_file"', 'name="onnx", worker="tiny_file"', "the format onnx"),
        ('candidate.starts_with(b"TINY")', "True", "empty is recognised as tiny"),
        ('file="model.tiny"', 'framework="tiny"', "needs a `file`.*\n.*no entry for tiny"),
        ("api=1", "api=2", "has api=2"),
    ],
)
def test_a_fault_is_named(write_plugin, old, new, cause):
    plugin = importlib.import_module(f"{write_plugin(old, new)}.host").PLUGIN
    with pytest.raises(PluginError, match=cause):
        check_plugin(plugin)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("recognisers=", "recognizers=", "unexpected keyword argument 'recognizers'"),
        ("api=1", "api=2", "is not a Plugin with api=1"),
        ('Format(name="tiny"', 'Format(name="onnx"', "onnx and tiny both have the format onnx"),
    ],
)
def test_a_faulty_plugin_that_is_installed_stops_every_command(
    project, write_plugin, old, new, cause
):
    target = f"{write_plugin(old, new)}.host:PLUGIN"
    project.write("tiny-1.dist-info/METADATA", "Name: tiny\nVersion: 1\n")
    project.write("tiny-1.dist-info/entry_points.txt", f"[{registry.GROUP}]\ntiny = {target}\n")
    project.add_to_path(project.root)
    run = project("plan")
    assert run.status == 2
    assert cause in run.stderr


def test_a_formats_options_are_flags_of_check(capsys):
    with pytest.raises(SystemExit):
        main(["check", "--help"])
    assert "--epoch N" in capsys.readouterr().out
