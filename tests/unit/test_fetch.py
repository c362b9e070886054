"""Downloads from a server of the test's own, and archives."""

import gzip
import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from crossload.sources import archives, download
from crossload.sources.fetch import fetch
from crossload.util.errors import CrossloadError, UsageError
from crossload.util.progress import Progress

MODEL = b"tree\n" + bytes(range(256)) * 8
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, headers = self.server.replies.pop(0)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def whole(body, **headers):
    return 200, body, headers


TRUNCATED = whole(MODEL[:100], **{"Content-Length": len(MODEL)})


@pytest.fixture
def get(model_cases):
    def get(source):
        (case,) = model_cases(f"model: {source}")
        with case.source.reading():
            return fetch(case.source, Progress())

    return get


@pytest.fixture
def serve(get, monkeypatch):
    """Fetches a URL that has the hash of `content`, from a server that gives these replies."""
    monkeypatch.setattr(download, "_PAUSES", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def serve(content, *replies, algorithm="sha256", more=""):
            server.replies = list(replies)
            url = f"http://me:secret@127.0.0.1:{server.server_port}/my%20model.txt?token=secret"
            digest = hashlib.new(algorithm, content).hexdigest()
            return get(f"{{url: '{url}', {algorithm}: {digest}, {more}}}")

        yield serve
        server.shutdown()


def cached(project):
    """Every file in the cache that has content."""
    files = (project.root / "cache").rglob("*")
    return [path for path in files if path.is_file() and path.stat().st_size]


def tarred(members, mode="w:gz"):
    """A member whose content is a str is a link to that."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("algorithm", ["sha256", "sha1"])
def test_a_download_is_cached_by_its_hash(serve, algorithm, capsys):
    assert serve(MODEL, whole(MODEL), algorithm=algorithm).read_bytes() == MODEL
    assert "(2.1 kB): done" in capsys.readouterr().err
    assert serve(MODEL, algorithm=algorithm).read_bytes() == MODEL


def test_it_tries_again(serve, capsys):
    assert serve(MODEL, (503, b"", {}), TRUNCATED, whole(MODEL)).read_bytes() == MODEL
    assert capsys.readouterr().err.count("trying again") == 2


def test_a_file_that_its_server_calls_gzip_encoded(serve):
    archive = tarred({"model.txt": MODEL})
    assert serve(archive, whole(archive, **{"Content-Encoding": "gzip"})).read_bytes() == MODEL


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([whole(b"<html>")], f"has the sha256 {hashlib.sha256(b'<html>').hexdigest()}, not"),
        ([TRUNCATED] * 4, "in 4 tries: the download was truncated"),
        ([(404, b"", {})], "the server answered 404"),
        ([whole(POINTER)], "is a Git LFS pointer"),
        ([whole(MODEL, **{"Content-Length": 1 << 40})], "over the limit of 64 GiB"),
    ],
)
def test_a_bad_download_leaves_nothing(project, serve, replies, cause, capsys):
    with pytest.raises(CrossloadError, match=cause) as raised:
        serve(MODEL, *replies)
    assert "secret" not in str(raised.value) + capsys.readouterr().err
    assert cached(project) == []


@pytest.mark.parametrize("pack", [tarred, zipped, lambda members: tarred(members, "w:xz")])
def test_archives_are_unpacked(project, serve, get, pack):
    archive = pack({"net/model.txt": MODEL, "net/notes.md": b"notes", "__MACOSX/._net": b"x"})
    assert {path.name for path in serve(archive, whole(archive)).iterdir()} == {
        "model.txt",
        "notes.md",
    }
    assert serve(archive, more="path: net/model.txt").read_bytes() == MODEL
    (project.root / "bundle").write_bytes(archive)
    assert get("{archive: bundle, path: ./net/model.txt}").read_bytes() == MODEL
    with pytest.raises(UsageError, match=r"has no model\.txt\. It holds net/model\.txt"):
        get("{archive: bundle, path: model.txt}")


def test_a_link_inside_an_archive_becomes_a_copy(project, get):
    (project.root / "a.tgz").write_bytes(tarred({"blobs/1": MODEL, "net/model": "../blobs/1"}))
    path = get("{archive: a.tgz, path: net/model}")
    assert (path.read_bytes(), path.is_symlink()) == (MODEL, False)


BAD_ARCHIVES = {
    "tar with ..": (tarred({"../../../../escaped": MODEL}), "escapes the archive's folder"),
    "zip with ..": (zipped({"..\\..\\escaped": MODEL}), "escapes the archive's folder"),
    "link": (tarred({"out": "../..", "out/escaped": MODEL}), "escapes the archive's folder"),
    "loop": (tarred({"a": "b", "b": "a"}), "damaged"),
    "large tar": (tarred({"zeros": bytes(2 << 20)}), "unpacks past its limit"),
    "large zip": (zipped({"zeros": bytes(2 << 20)}), "unpacks past its limit"),
    "many": (zipped(dict.fromkeys("abcdef", b"")), "over the limit of 5 files"),
    "truncated": (gzip.compress(tarred({"a": MODEL * 9}, "w")[:5000]), "damaged or truncated"),
    "pointer": (zipped({"net/a.bin": POINTER, "net/b": MODEL}), "a.bin in .* is a Git LFS pointer"),
}


@pytest.mark.parametrize("name", BAD_ARCHIVES)
def test_a_bad_archive_leaves_nothing(project, serve, monkeypatch, name):
    monkeypatch.setattr(archives, "FLOOR_BYTES", 1 << 20)
    monkeypatch.setattr(archives, "MAX_FILES", 5)
    archive, cause = BAD_ARCHIVES[name]
    with pytest.raises(UsageError, match=cause):
        serve(archive, whole(archive))
    assert cached(project) == []
    assert not list(project.root.rglob("escaped"))


def test_an_absolute_name_in_an_archive(project, get):
    (project.root / "a.tar").write_bytes(tarred({str(project.root / "escaped"): MODEL}, "w"))
    with pytest.raises(UsageError, match="escapes the archive's folder"):
        get("a.tar")
    assert not (project.root / "escaped").exists()


def test_a_pointer_in_a_checkout(project, get):
    (project.root / "model.onnx").write_bytes(POINTER)
    with pytest.raises(UsageError, match=r"model\.onnx is a Git LFS pointer.*\nRun `git lfs pull`"):
        get("model.onnx")
