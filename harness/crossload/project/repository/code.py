"""Finds the team's own code that a model needs, by the names that its file holds."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from crossload.catalogue.candidate import Candidate
from crossload.catalogue.formats import FORMATS
from crossload.catalogue.registry import plugins
from crossload.core.sources import Model
from crossload.project.repository.models import DATA_MODULES
from crossload.project.repository.tree import Tree
from crossload.util.errors import UnreadableError
from crossload.util.folders import visible_files
from crossload.util.pickles import find_globals, is_pickle, list_globals
from crossload.util.printable import listing

_INSTALLED = {*DATA_MODULES, *(e.module for plugin in plugins().values() for e in plugin.pickled)}
_DESCRIPTION_SIZE = 4 << 20
# The first part of a weight's name, after its length in a pickle or its quote in JSON.
_WEIGHT = re.compile(rb'(?:\0\0\0|")([A-Za-z_]\w*)\.(?:[\w.]+\.)?(?:weight|bias)')


@dataclass
class Needed:
    # What a case lists under `code`, and the modules that those hold or reach.
    listed: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    # The top-level packages and modules that have been followed.
    followed: set[Path] = field(default_factory=set)
    # The source of the definitions that the model reaches. The rest may be its training.
    reached: str = ""


class Sources:
    """The repository's Python files, which are parsed and never run."""

    def __init__(self, tree: Tree, matrix: Path) -> None:
        self._tree = tree
        self._matrix = matrix
        self._parsed = dict[Path, ast.Module]()

    @cached_property
    def files(self) -> list[Path]:
        """The likeliest first: near the top, and no test or copy."""

        def rank(file: Path) -> tuple[bool, int]:
            folders = self._tree.folders(file)
            return not {"test", "tests", "build", "old"}.isdisjoint(folders), len(folders)

        return sorted((file for file in self._tree.files if file.suffix == ".py"), key=rank)

    def find(self, model: Model) -> Needed:
        """Raises UnreadableError if the model needs code that is not here."""
        needed = Needed()
        named = set(_list_named(model))
        modules = {module for module, _ in named if module and module != "__main__"}
        for module in sorted(modules):
            roots = self._roots(module)
            # A folder that is a model may bring its own code.
            if roots and not any(root.is_relative_to(model.path) for root in roots):
                nearest = max(roots, key=lambda root: _count_shared(root, model.path))
                self._add_module(needed, nearest, module)
        scripts = self._scripts(model, named)
        if FORMATS[model.format].weights and not scripts:
            scripts = [self._skeleton(model)]
        for script in scripts or self._layers(model):
            self._add_script(needed, script)
        needed.reached = self._reach(needed.files, {name.partition(".")[0] for _, name in named})
        return needed

    def text(self, file: Path) -> str:
        return file.read_text("utf-8", "replace")

    def _roots(self, module: str) -> list[Path]:
        """The folders from which it could be imported."""
        is_installed = module.partition(".")[0] in _INSTALLED
        return [] if is_installed else self._importable.get(module, [])

    @cached_property
    def _importable(self) -> dict[str, list[Path]]:
        found = dict[str, list[Path]]()
        for file in self.files:
            module = file.parent if file.stem == "__init__" else file.with_suffix("")
            for root in module.parents:
                if root.is_relative_to(self._tree.root):
                    found.setdefault(".".join(module.relative_to(root).parts), []).append(root)
        return found

    def _add_module(self, needed: Needed, root: Path, module: str) -> None:
        top = root / module.partition(".")[0]
        if top in needed.followed:
            return
        needed.followed.add(top)
        if not top.is_dir() or not (files := [f for f in self.files if f.is_relative_to(top)]):
            self._add(needed, [top.with_suffix(".py")], root, [top.with_suffix(".py")])
        elif (top / "__init__.py").is_file():
            self._add(needed, [top], root, files)
        elif root == self._tree.root:
            # Listing the root would send every file of the repository to each step. A listed file
            # makes its folder importable too.
            self._add(needed, [top, self._matrix], root, files)
        else:
            self._add(needed, [root], root, files)

    def _add_script(self, needed: Needed, script: Path) -> None:
        nodes = ast.walk(self._parse(script))
        is_relative = any(isinstance(node, ast.ImportFrom) and node.level for node in nodes)
        top = script.parent
        if not (is_relative and (top / "__init__.py").is_file()):
            self._add(needed, [script], top, [script])
            return
        while top.parent != self._tree.root.parent and (top.parent / "__init__.py").is_file():
            top = top.parent
        self._add_module(needed, top.parent, top.name)

    def _add(self, needed: Needed, listed: list[Path], root: Path, files: list[Path]) -> None:
        """With whatever else of the repository those files import."""
        needed.listed += (path for path in listed if path not in needed.listed)
        new = [file for file in files if file not in needed.files]
        needed.files += new
        for module in sorted({name for file in new for name in _imports(self._parse(file))}):
            roots = self._roots(module)
            if found := [root] if root in roots else list(filter(self._is_source_root, roots)):
                self._add_module(needed, found[0], module)

    def _reach(self, files: Sequence[Path], names: set[str]) -> str:
        """The statements that define these names, and those that they use in turn."""
        defining = dict[str, list[ast.stmt]]()
        for statement in (one for file in files for one in self._parse(file).body):
            for name in _bound(statement):
                defining.setdefault(name, []).append(statement)
        found = [statement for name in names for statement in defining.pop(name, ())]
        for statement in found:
            used = (getattr(n, "id", None) or getattr(n, "attr", "") for n in ast.walk(statement))
            found += (other for name in used for other in defining.pop(name, ()))
        return "\n".join(map(ast.unparse, found))

    def _is_source_root(self, folder: Path) -> bool:
        is_project = (folder / "pyproject.toml").is_file() or folder == self._tree.root
        return is_project or folder.name == "src"

    def _scripts(self, model: Model, named: set[tuple[str, str]]) -> list[Path]:
        """Those that define what a training script pickled as belonging to `__main__`."""
        wanted = {name.partition(".")[0] for module, name in named if module == "__main__" and name}
        every = {name for _, name in named}
        scripts = []
        while wanted:
            having = [file for file in self.files if wanted & self._defined(file).keys()]
            if not having:
                raise UnreadableError(
                    f"it needs {listing(sorted(wanted))} of the script or notebook that saved it. "
                    "Put that in a .py file, and list the file under `code`."
                )
            ranks = {
                file: (len(every & self._defined(file).keys()), model.path.stem in self.text(file))
                for file in having
            }
            scripts.append(max(having, key=ranks.__getitem__))
            wanted -= self._defined(scripts[-1]).keys()
        return scripts

    def _skeleton(self, model: Model) -> Path:
        """The file with a class that has an attribute for each of the weights."""
        description = _describe(model.path, (".pkl",))
        wanted = {name.decode() for name in _WEIGHT.findall(description)}
        fitting = []
        for file in self.files:
            defined = self._defined(file)
            has_skeleton = "skeleton" in defined
            is_named = bool(re.search(rf"\b{re.escape(model.path.name)}\b", self.text(file)))
            fits = any(
                wanted
                and wanted <= _attributes(node)
                and (has_skeleton or all(name.encode() in description for name in _required(node)))
                for node in defined.values()
                if isinstance(node, ast.ClassDef)
            )
            if fits or (has_skeleton and (is_named or file.stem == model.path.stem)):
                fitting.append(((has_skeleton, is_named), file))
        if not fitting:
            raise UnreadableError(
                "it holds only weights, and no class here that takes no arguments fits them. "
                "Write a skeleton() that makes the model, and list its file under `code`."
            )
        return max(fitting, key=lambda entry: entry[0])[1]

    def _layers(self, model: Model) -> list[Path]:
        """The files with the classes and functions that a network's description names."""
        candidate = Candidate(model.path)
        if not (candidate.is_hdf5 or "config.json" in candidate.zip_names):
            return []
        quoted = re.findall(rb'[">](\w+)"', _describe(model.path, (".json",)))
        words = {word.decode() for word in quoted}
        found = dict[str, Path]()
        for file in self.files:
            for name, node in self._defined(file).items():
                if name in words and (node.decorator_list or getattr(node, "bases", None)):
                    found.setdefault(name, file)
        return list(dict.fromkeys(found.values()))

    def _defined(self, file: Path) -> dict[str, ast.ClassDef | ast.FunctionDef]:
        body = self._parse(file).body
        return {n.name: n for n in body if isinstance(n, ast.ClassDef | ast.FunctionDef)}

    def _parse(self, file: Path) -> ast.Module:
        if file not in self._parsed:
            try:
                with warnings.catch_warnings(action="ignore"):
                    self._parsed[file] = ast.parse(file.read_bytes())
            except (SyntaxError, ValueError, OSError):
                self._parsed[file] = ast.Module([], [])
        return self._parsed[file]


def _list_named(model: Model) -> Iterator[tuple[str, str]]:
    """The modules and names in each of its pickles, and in JSON that stands for one."""
    for file in visible_files(model.path):
        if Candidate(file).zip_names:
            content = _describe(file, (".pkl", ".json"))
            yield from find_globals(content)
            for name, module in re.findall(rb'ss__": "(\w+)",\s*"__module__": "([\w.]+)"', content):
                yield module.decode(), name.decode()
        elif is_pickle(file):
            yield from list_globals(file)


def _describe(path: Path, endings: Sequence[str]) -> bytes:
    """The part of a file that says what it holds: such members of an archive, or its start."""
    if names := (archive := Candidate(path)).zip_names:
        return b"".join(archive.zip_member(n) for n in names if n.endswith(tuple(endings)))
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_DESCRIPTION_SIZE)


def _imports(module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def _bound(statement: ast.stmt) -> list[str]:
    """The class, function or constant that it defines. A script's variables hold its data."""
    match statement:
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            return [name]
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
        ):
            is_computed = isinstance(value, ast.Call | ast.Subscript | ast.Attribute)
            is_constant = name.isupper() and len(name) > 1
            return [name] if is_constant or not is_computed else []
    return []


def _attributes(definition: ast.ClassDef) -> set[str]:
    nodes = (node for node in ast.walk(definition) if isinstance(node, ast.Attribute))
    return {node.attr for node in nodes if isinstance(node.ctx, ast.Store)}


def _required(definition: ast.ClassDef) -> Iterable[str]:
    """The arguments that making one takes. A checkpoint may have kept them."""
    for node in definition.body:
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            given = node.args.args
            return [f"\0{one.arg}" for one in given[1 : len(given) - len(node.args.defaults)]]
    return []


def _count_shared(one: Path, other: Path) -> int:
    return len({one, *one.parents} & set(other.parents))
