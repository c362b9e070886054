"""What a plugin's host half imports. docs/plugins.md walks through one."""

from crossload.catalogue.candidate import Candidate
from crossload.catalogue.interface import (
    Adapter,
    Command,
    CompileCache,
    Converter,
    Export,
    Format,
    HubFiles,
    KnownChange,
    Layers,
    Migrate,
    Option,
    OptionValues,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
    Repair,
    Rewrite,
    Suite,
    TakesText,
)
from crossload.catalogue.recorded import RELEASE, read_json_release, read_pickle, read_release
from crossload.core.sources import ImageSettings, Model
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path, visible_files
from crossload.util.pickles import search_pickle
from crossload.util.protobuf import Message

__all__ = [
    "RELEASE",
    "Adapter",
    "Candidate",
    "Command",
    "CompileCache",
    "Converter",
    "Export",
    "Format",
    "HubFiles",
    "ImageSettings",
    "KnownChange",
    "Layers",
    "Message",
    "Migrate",
    "Model",
    "Option",
    "OptionValues",
    "Pickled",
    "Plugin",
    "Provenance",
    "Recogniser",
    "Repair",
    "Rewrite",
    "Suite",
    "TakesText",
    "UnreadableError",
    "display_path",
    "read_json_release",
    "read_pickle",
    "read_release",
    "search_pickle",
    "visible_files",
]
