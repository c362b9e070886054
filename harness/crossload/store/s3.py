"""A bucket in S3, or on any server that speaks it. boto3 finds the endpoint and the credentials."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from botocore.utils import conditionally_calculate_md5

from crossload.util.credentials import redact
from crossload.util.errors import StoreError

_ABSENT = ("404", "NoSuchKey")
_TAKEN = "PreconditionFailed"
# Another job is writing or deleting the key at this moment, and may yet fail.
_CONFLICT = "ConditionalRequestConflict"
_CONFLICT_PAUSES = (0.1, 0.2, 0.5, 1, 2)
# Each lists the buckets that it is for, as names or globs.
_UNSIGNED = "CROSSLOAD_S3_UNSIGNED"
_REQUESTER_PAYS = "CROSSLOAD_S3_REQUESTER_PAYS"
# Many other servers do not have the checksums that boto3 now sends by default. These are only
# defaults, so the user's variables and profile win.
_CHECKSUMS = {
    name: (name, f"AWS_{name.upper()}", "when_required", None)
    for name in ("request_checksum_calculation", "response_checksum_validation")
}
_MAKING = Lock()


@cache
def _make_client(unsigned: bool, pays: bool) -> Any:
    """With no credentials it does not sign, which is enough for a public bucket."""
    with _MAKING:
        session = boto3.Session(botocore_session=Session(session_vars=_CHECKSUMS))
        signs = not unsigned and session.get_credentials()
        config = Config(
            signature_version=None if signs else UNSIGNED,
            retries={"mode": "standard"},
            max_pool_connections=64,
        )
        client = session.client("s3", config=config)
    events = client.meta.events
    # Object Lock refuses an upload that has no checksum, and every server takes this one.
    events.register("before-call.s3.PutObject", conditionally_calculate_md5)
    events.register("before-call.s3.UploadPart", conditionally_calculate_md5)
    events.register("needs-retry.s3.PutObject", _pause_after_conflict)
    if pays:
        events.register("before-call.s3", _agree_to_pay)
    return client


def _pause_after_conflict(response: Any, attempts: int, **_: Any) -> float | None:
    is_conflict = response and _error_code(response[1]) == _CONFLICT
    is_last = attempts > len(_CONFLICT_PAUSES)
    return _CONFLICT_PAUSES[attempts - 1] if is_conflict and not is_last else None


def _agree_to_pay(params: dict[str, Any], **_: Any) -> None:
    params["headers"]["x-amz-request-payer"] = "requester"


def _error_code(response: dict[str, Any]) -> str:
    return str(response.get("Error", {}).get("Code", ""))


@dataclass(frozen=True)
class S3Bucket:
    url: str

    def __str__(self) -> str:
        return self.url

    def objects(self, prefix: str) -> Iterator[tuple[str, str, int]]:
        """The key, the ETag and the size of each whose key starts so."""
        bucket, start = self._place(prefix)
        with self._translate_errors("list"):
            listing = self._client.get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=bucket, Prefix=start):
                for found in page.get("Contents", []):
                    if not found["Key"].endswith("/"):  # Consoles make these for folders.
                        yield prefix + found["Key"][len(start) :], found["ETag"], found["Size"]

    def keys(self, prefix: str) -> Iterator[str]:
        return (key for key, _, _ in self.objects(prefix))

    def has(self, key: str) -> bool:
        try:
            with self._translate_errors("read"):
                self._client.head_object(**self._named(key))
        except FileNotFoundError:
            return False
        return True

    def download(self, key: str, target: Path) -> None:
        with self._translate_errors("read"):
            self._client.download_file(*self._place(key), str(target))

    def upload(self, key: str, source: Path) -> None:
        with self._translate_errors("write to"):
            self._client.upload_file(str(source), *self._place(key))

    def create(self, key: str, content: bytes) -> bool:
        try:
            with self._translate_errors("write to"):
                self._client.put_object(**self._named(key), Body=content, IfNoneMatch="*")
        except FileExistsError:
            return False
        return True

    def delete(self, prefix: str) -> None:
        for key in list(self.keys(prefix)):
            with self._translate_errors("delete from"):
                self._client.delete_object(**self._named(key))

    @property
    def _client(self) -> Any:
        return _make_client(self._is_listed_in(_UNSIGNED), self._is_listed_in(_REQUESTER_PAYS))

    def _is_listed_in(self, variable: str) -> bool:
        listed = re.findall(r"(?:s3://)?([^\s,/]+)[^\s,]*", os.environ.get(variable, ""))
        return any(fnmatchcase(self._place("")[0], pattern) for pattern in listed)

    def _place(self, key: str) -> tuple[str, str]:
        bucket, _, prefix = self.url.removeprefix("s3://").partition("/")
        return bucket, f"{prefix.strip('/')}/{key}" if prefix.strip("/") else key

    def _named(self, key: str) -> dict[str, str]:
        return dict(zip(("Bucket", "Key"), self._place(key), strict=True))

    @contextmanager
    def _translate_errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, Boto3Error, ClientError) as error:
            # upload_file hides the server's answer in an error of its own.
            answer = error if isinstance(error, ClientError) else error.__context__
            code = _error_code(answer.response) if isinstance(answer, ClientError) else ""
            if code in _ABSENT or code == _TAKEN:
                raise (FileNotFoundError if code in _ABSENT else FileExistsError)() from error
            hint = f"\n{self._advise()}" if code in ("403", "AccessDenied") else ""
            raise StoreError(f"Cannot {verb} {self.url}: {redact(str(error))}{hint}") from None

    def _advise(self) -> str:
        """What to try when access is denied."""
        if self._is_listed_in(_UNSIGNED):
            return f"The request was not signed, as {_UNSIGNED} names the bucket."
        if self._client.meta.config.signature_version is UNSIGNED:
            return "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        return f"Name a public bucket in {_UNSIGNED}, and one that bills you in {_REQUESTER_PAYS}."
