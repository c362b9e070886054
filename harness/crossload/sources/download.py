"""Downloads one file, trying again where that can help."""

import hashlib
import time
from pathlib import Path

import requests

from crossload.core.sources import Download
from crossload.store.buckets import open_bucket
from crossload.util import network
from crossload.util.credentials import LOGIN_ADVICE, has_misplaced_login, redact
from crossload.util.errors import CrossloadError, UnreadableError
from crossload.util.progress import Progress

MAX_BYTES = 64 << 30
_PAUSES = (0.5, 1, 2)
_TIMEOUT = 60
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


def download(origin: Download, target: Path, label: str, progress: Progress) -> str:
    """Returns the hash of what arrived."""
    if origin.url.startswith("s3://"):
        return _from_s3(origin, target, label, progress)
    if has_misplaced_login(origin.url):
        raise UnreadableError(f"{label} has a login that cannot be read. {LOGIN_ADVICE}")
    for pause in (*_PAUSES, None):
        try:
            return _attempt(origin, target, label, progress)
        except requests.RequestException as error:
            if error.response is not None and error.response.status_code not in _WORTH_RETRYING:
                raise UnreadableError(f"Cannot download {label}: {_cause(error)}.") from None
            cause = _cause(error)
        if pause is not None:
            progress.say(f"{label}: {cause}; trying again")
            time.sleep(pause)
    raise CrossloadError(f"Cannot download {label} in {len(_PAUSES) + 1} tries: {cause}.")


def _from_s3(origin: Download, target: Path, label: str, progress: Progress) -> str:
    bucket, _, key = origin.url.removeprefix("s3://").partition("/")
    try:
        with progress.doing(f"download {label}", slow=True):
            open_bucket(f"s3://{bucket}").download(key, target)
    except FileNotFoundError:
        raise UnreadableError(f"{label} does not exist. A hash is that of one object.") from None
    with target.open("rb") as file:
        return hashlib.file_digest(file, origin.algorithm).hexdigest()


def _attempt(origin: Download, target: Path, label: str, progress: Progress) -> str:
    digest = hashlib.new(origin.algorithm)
    size = 0
    # The hash is that of the file as it is stored, which a server may call gzip-encoded.
    headers = {"Accept-Encoding": "identity"}
    verify = network.ca_bundle() or True
    with (
        requests.get(
            origin.url, headers=headers, stream=True, timeout=_TIMEOUT, verify=verify
        ) as response,
        target.open("wb") as file,
    ):
        response.raise_for_status()
        response.raw.headers.discard("Content-Encoding")
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else None
        _require_within_limit(total or 0, label)
        with progress.transferring(f"download {label}", total) as arrived:
            for chunk in response.iter_content(1 << 18):
                size += len(chunk)
                _require_within_limit(size, label)
                digest.update(chunk)
                file.write(chunk)
                arrived(size)
    return digest.hexdigest()


def _require_within_limit(size: int, label: str) -> None:
    if size > MAX_BYTES:
        raise UnreadableError(f"{label} is over the limit of {MAX_BYTES >> 30} GiB.")


def _cause(error: requests.RequestException) -> str:
    """Not the exception's own text, which repeats the URL with its query."""
    if error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was truncated"
    root: BaseException = error
    while root.__context__:
        root = root.__context__
    return redact(str(root))
