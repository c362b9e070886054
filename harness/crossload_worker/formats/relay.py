"""A Relay module as text, with its weights as constants."""

from typing import Any

from tvm import relay

FILE = "model.relay"


def save(model: Any, path: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(model.astext(show_meta_data=True))


def load(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return relay.fromtext(file.read())
