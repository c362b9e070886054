"""A bucket in S3, or on any server that speaks it. boto3 finds the endpoint and the credentials."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from crossload.util.credentials import redact
from crossload.util.errors import StoreError

_ABSENT = ("404", "NoSuchKey")
# The second is for a key that another job is writing at this moment.
_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict")
_CONFIG = Config(
    # Many other servers do not have the checksums that AWS now sends by default.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
    retries={"mode": "standard"},
    max_pool_connections=64,
)
_MAKING = Lock()


@cache
def _client() -> Any:
    with _MAKING:
        return boto3.Session().client("s3", config=_CONFIG)


@dataclass(frozen=True)
class S3Bucket:
    url: str

    def __str__(self) -> str:
        return self.url

    def objects(self, prefix: str) -> Iterator[tuple[str, str, int]]:
        """The key, the ETag and the size of each whose key starts so."""
        bucket, start = self._place(prefix)
        with self._translate_errors("list"):
            for page in (
                _client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=start)
            ):
                for found in page.get("Contents", []):
                    if not found["Key"].endswith("/"):  # Consoles make these for folders.
                        yield prefix + found["Key"][len(start) :], found["ETag"], found["Size"]

    def keys(self, prefix: str) -> Iterator[str]:
        return (key for key, _, _ in self.objects(prefix))

    def has(self, key: str) -> bool:
        try:
            with self._translate_errors("read"):
                _client().head_object(**self._named(key))
        except FileNotFoundError:
            return False
        return True

    def download(self, key: str, target: Path) -> None:
        with self._translate_errors("read"):
            _client().download_file(*self._place(key), str(target))

    def upload(self, key: str, source: Path) -> None:
        with self._translate_errors("write to"):
            _client().upload_file(str(source), *self._place(key))

    def create(self, key: str, content: bytes) -> bool:
        try:
            with self._translate_errors("write to"):
                _client().put_object(**self._named(key), Body=content, IfNoneMatch="*")
        except FileExistsError:
            return False
        return True

    def delete(self, prefix: str) -> None:
        for key in list(self.keys(prefix)):
            with self._translate_errors("delete from"):
                _client().delete_object(**self._named(key))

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
            code = (
                error.response.get("Error", {}).get("Code")
                if isinstance(error, ClientError)
                else ""
            )
            if code in _ABSENT or code in _TAKEN:
                raise (FileNotFoundError if code in _ABSENT else FileExistsError)() from error
            hint = "\nSet AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            said = redact(str(error)) + hint * isinstance(error, NoCredentialsError)
            raise StoreError(f"Cannot {verb} {self.url}: {said}") from None
