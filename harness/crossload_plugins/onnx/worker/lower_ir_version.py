"""Stamps an ONNX file with the newest IR version that this runtime takes. Its graph stays."""

import mmap
import re
import warnings

from crossload_plugins.onnx.worker import protobuf
from crossload_worker.sdk.hooks import FormatHooks, RewriteHooks, Unsupported

_IR_VERSION = 1


def rewrite(path: str, own: FormatHooks) -> None:
    newest = _newest_taken(path, own)
    with open(path, "r+b") as file:
        content = mmap.mmap(file.fileno(), 0)
    (stamp,) = protobuf.values(memoryview(content), _IR_VERSION)
    warnings.warn(f"lowered the IR version from {stamp[0]} to {newest}", stacklevel=1)
    stamp[0] = newest
    content.flush()


def _newest_taken(path: str, own: FormatHooks) -> int:
    """ONNX Runtime says so only as it refuses a file."""
    assert own.load
    try:
        own.load(path, {})
    except Exception as error:
        said = re.search(r"max supported IR version: (\d+)", str(error))
        if not said:
            raise
        return int(said.group(1))
    raise Unsupported("the runtime takes its IR version as it is.")


HOOKS = RewriteHooks(rewrite)
