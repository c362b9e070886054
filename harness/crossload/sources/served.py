"""What a commit serves: a case's model and code, for an environment with `ref`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from crossload.core.matrix import Case, Code, Served
from crossload.core.sources import Model, Source
from crossload.environments.commits import Checkout, View
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path, own_files, visible_files
from crossload.util.printable import listing


def find_served(
    case: Case, checkout: Checkout, identify: Callable[[Source, Code], Model]
) -> Served:
    """`identify` gives the model at a source, for that code."""
    origin = case.source and case.source.origin
    ref = checkout.commit.ref
    # A model that is newer than the commit may need modules that are newer too.
    is_new = isinstance(origin, Path) and not checkout.names(origin)
    view = _code_view(case.code, checkout, is_new)
    code = _place_code(case.code, view)
    model = case.model
    borrowed = view.borrowed
    notes = []
    if case.source and case.model and isinstance(origin, Path):
        try:
            model, view = _model(case.source, case.model, code, checkout, identify)
        except UnreadableError as error:
            raise UnreadableError(f"as it is in {ref}, {error}") from error
        borrowed = [*view.borrowed, *borrowed]
    elif case.source:
        notes.append(f"the model that {ref} serves: both sides have the same download")
    if borrowed:
        names = listing([display_path(path) for path in borrowed])
        notes.append(f"{ref}'s own {names}: it has none, so the working tree's was used")
    return Served(model, code, tuple(notes))


def _code_view(code: Code, checkout: Checkout, borrow: bool) -> View:
    view = View()
    for path in (*filter(None, [code.recipe]), *code.modules, *code.files):
        checkout.add(view, path, visible_files(path), borrow=borrow)
    for script in code.scripts:

        def is_module(file: Path, folder: Path = script.parent) -> bool:
            packages = file.relative_to(folder).parts[:-1]
            return file.suffix == ".py" and all(map(str.isidentifier, packages))

        beside = own_files(script.parent, str.isidentifier, ".py")
        checkout.add(view, script.parent, beside, is_module, borrow or script in view.borrowed)
    return view


def _place_code(code: Code, view: View) -> Code:
    return Code(
        view.place(code.root),
        code.recipe and view.place(code.recipe),
        tuple(map(view.place, code.modules)),
        tuple(map(view.place, code.files)),
        code.service and view.place(code.service),
    )


def _model(
    source: Source,
    own: Model,
    code: Code,
    checkout: Checkout,
    identify: Callable[[Source, Code], Model],
) -> tuple[Model, View]:
    origin = source.origin
    view = View()
    assert isinstance(origin, Path)
    checkout.add(view, origin, visible_files(origin))
    # A model of several files has them beside it. That of an archive is elsewhere.
    if own.path.parent == origin.parent:
        for path in (own.path, *own.beside):
            # The commit's model does not need a file that came later.
            if origin in view.borrowed or checkout.names(path) or not checkout.is_newer(path):
                checkout.add(view, path, visible_files(path))
            else:
                view.withholds = True
    if not view.differs:
        return own, view
    try:
        return identify(replace(source, origin=view.place(origin)), code), view
    except UnreadableError:
        if origin.is_dir():
            raise
    # At the commit, it may have had other files beside it.
    wider = View(dict(view.sources), view.borrowed, view.withholds)
    checkout.add(wider, origin.parent, [])
    return identify(replace(source, origin=wider.place(origin)), code), wider
