"""What the host knows of a recipe, which it never runs."""

import ast
from pathlib import Path


def definitions(path: Path) -> dict[str, list[str]]:
    """The names that a file binds at its top level, each with its parameters if it has any."""
    try:
        statements = ast.parse(path.read_bytes()).body
    except (SyntaxError, ValueError):
        return {}  # It may be for a newer Python. If not, the worker says what is wrong.
    found: dict[str, list[str]] = {}
    for statement in statements:
        match statement:
            case ast.FunctionDef(name=name, args=arguments):
                found[name] = [argument.arg for argument in arguments.args]
            case ast.Assign(targets=targets):
                found |= {target.id: [] for target in targets if isinstance(target, ast.Name)}
            case ast.ImportFrom(names=names):
                found |= {alias.asname or alias.name: [] for alias in names}
    return found
