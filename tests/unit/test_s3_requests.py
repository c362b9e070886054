"""What S3 asks of a request in buckets that MinIO does not imitate, against a stand-in."""

import base64
import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crossload.store import s3
from crossload.util.errors import StoreError

LISTING = (
    b"<ListBucketResult><Contents><Key>a</Key><ETag>1</ETag><Size>1</Size></Contents>"
    b"</ListBucketResult>"
)


class Handler(BaseHTTPRequestHandler):
    """A bucket's name says what it demands. Each has the object `a`."""

    protocol_version = "HTTP/1.1"

    def answer(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.headers)
        status, code = self.server.errors.pop(0) if self.server.errors else self.judge(content)
        body = b"" if self.command == "PUT" else LISTING if "list-type" in self.path else b"x"
        body = f"<Error><Code>{code}</Code></Error>".encode() if code else body
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = answer

    def judge(self, content):
        signature = self.headers.get("Authorization", "")
        md5 = base64.b64encode(hashlib.md5(content).digest()).decode()
        allowed = {
            "public": not signature and self.command != "PUT",
            "private": signature,
            "pays": "x-amz-request-payer" in signature,
            "locked": self.headers["Content-MD5"] == md5 or self.headers["x-amz-checksum-crc32"],
        }
        return (
            (200, "") if allowed[self.path.split("/")[1].split("?")[0]] else (403, "AccessDenied")
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.errors = [], []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name in [name for name in os.environ if name.startswith(("AWS_", "CROSSLOAD_S3_"))]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": "a-secret-for-tests",
        "AWS_CONFIG_FILE": tmp_path / "config",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials",
        "BOTO_CONFIG": tmp_path / "boto",
        "no_proxy": "127.0.0.1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    s3._make_client.cache_clear()
    yield server
    s3._make_client.cache_clear()
    server.shutdown()
    server.server_close()


def read(name, folder):
    bucket = s3.S3Bucket(f"s3://{name}")
    bucket.download("a", folder / "a")
    return list(bucket.keys("")), bucket.has("a"), (folder / "a").read_text()


@pytest.mark.parametrize("asked_in", [None, "variable", "profile"])
def test_an_upload_has_a_checksum_and_the_users_choice_wins(
    server, tmp_path, monkeypatch, asked_in
):
    if asked_in == "variable":
        monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    if asked_in == "profile":
        (tmp_path / "config").write_text("[default]\nrequest_checksum_calculation = when_supported")
    (tmp_path / "model").write_bytes(b"weights")
    s3.S3Bucket("s3://locked").upload("a", tmp_path / "model")
    assert s3.S3Bucket("s3://locked").create("b", b"record")
    assert ["x-amz-checksum-crc32" in headers for headers in server.seen] == [bool(asked_in)] * 2


def test_a_conflict_is_tried_again_and_never_taken_for_published(server, monkeypatch):
    monkeypatch.setattr(s3, "_CONFLICT_PAUSES", (0.01, 0.01, 0.01, 0.01))
    bucket, conflict = s3.S3Bucket("s3://locked"), (409, "ConditionalRequestConflict")
    server.errors = [conflict] * 4
    assert bucket.create("a", b"record")
    server.errors = [conflict, (412, "PreconditionFailed")]
    assert not bucket.create("a", b"record")
    server.errors = [conflict] * 5
    with pytest.raises(StoreError, match="ConditionalRequestConflict"):
        bucket.create("a", b"record")


@pytest.mark.parametrize(
    ("name", "variable"),
    [("public", "CROSSLOAD_S3_UNSIGNED"), ("pays", "CROSSLOAD_S3_REQUESTER_PAYS")],
)
def test_a_variable_names_the_buckets_that_it_is_for(server, tmp_path, monkeypatch, name, variable):
    with pytest.raises(StoreError, match=variable):
        read(name, tmp_path)
    for value in (name, f"other, s3://{name}/models", f"{name[:2]}*"):
        monkeypatch.setenv(variable, value)
        assert read(name, tmp_path) == (["a"], True, "x")
    assert read("private", tmp_path) == (["a"], True, "x")
    assert "x-amz-request-payer" not in server.seen[-1]


def test_with_no_credentials_only_a_public_bucket_is_read(server, tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert read("public", tmp_path) == (["a"], True, "x")
    with pytest.raises(StoreError, match="Set AWS_PROFILE"):
        read("private", tmp_path)
    with pytest.raises(StoreError, match="Set AWS_PROFILE"):
        s3.S3Bucket("s3://public").upload("a", tmp_path / "a")
