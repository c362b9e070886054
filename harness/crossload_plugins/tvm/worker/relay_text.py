"""A Relay module as text, with its weights as constants."""

from typing import Any

from tvm import relay

from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(model.astext(show_meta_data=True))


def load(path: str, options: Options) -> Any:
    with open(path, encoding="utf-8") as file:
        return relay.fromtext(file.read())


HOOKS = FormatHooks(load=load, save=save)
