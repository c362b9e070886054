"""Whatever crossload's own parsers are given, they give a value or their refusal."""

import gzip
import io
import json
import lzma
import pickle
import zipfile
from contextlib import suppress

import h5py
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crossload.comparison.compare import compare
from crossload.core.matrix import Environment, Tolerance
from crossload.core.tensors import open_folder
from crossload.environments.install import LockedEnvironment
from crossload.environments.lock import Lock
from crossload.execution.journal import read_journal
from crossload.execution.worker_client import Worker
from crossload.runtimes.base import Access, SharesFolders
from crossload.runtimes.local import LocalRuntime
from crossload.sources.models.provenance import read_provenance
from crossload.sources.models.recognise import recognise
from crossload.util.errors import EnvError, UnreadableError
from crossload_plugins.tensorflow.tf2onnx.expressions import parse_array
from support import ROOT

MANY = settings(max_examples=300)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return lambda: tmp_path_factory.mktemp("fuzz")


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def as_zip(members):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    return written(write)


def keras_h5(file):
    with h5py.File(file, "w") as opened:
        opened.attrs.update(model_config="{}", keras_version="2.13.1")


def field(number, *parts):
    return bytes([number << 3 | 2, sum(map(len, parts))]) + b"".join(parts)


PICKLE = pickle.dumps({"module": "sklearn.tree", "_sklearn_version": "1.3.2"}, 4)
NODE = field(1, field(1, b"x"), field(2, b"Placeholder"))
MODELS = [
    PICKLE,
    gzip.compress(PICKLE, mtime=0),
    lzma.compress(PICKLE),
    as_zip({"config.json": "{}", "metadata.json": '{"keras_version": "3.1.0"}'}),
    as_zip({"m/data.pkl": PICKLE + b"_backward_hooks", "m/version": "3"}),
    as_zip({"m/archive_format": "pt2", "m/models/model.json": '{"torch_version": "2.9.0"}'}),
    written(keras_h5),
    b"\x08\x08" + field(2, b"pytorch") + field(7, field(1, b"\x0a\x08location\x12\x05model")),
    NODE + field(4, b"\x08\x1b"),
    b"\x08\x01" + field(2, field(1, field(5, b"2.15.1")), field(2, NODE)),
    field(1, b"0.1") + field(2, b"MindSpore") + field(3, b"2.7.0"),
    b'{"learner": {}, "version": [1, 7, 6]}',
    b'{"nodes": [{"op": "null"}], "attrs": {"mxnet_version": ["int", 10901]}}',
    b"tree\nversion=v3\n",
]


@st.composite
def damaged(draw, samples):
    data = bytearray(draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(0, 3))):
        at, new = draw(st.integers(0, min(len(data), 1500))), draw(st.binary(max_size=4))
        data[at : at + draw(st.sampled_from([len(new), len(new), 0, len(data)]))] = new
    return bytes(data)


@MANY
@given(damaged(MODELS))
# It opens, and h5py then raises KeyError.
@example((H5 := written(keras_h5))[:110] + b"\xff\xff\xff" + H5[113:])
def test_any_file_is_a_format_or_a_refusal(folder, content):
    (path := folder() / "model").write_bytes(content)
    try:
        found = read_provenance(recognise(path)).requested
    except UnreadableError as error:
        found = [str(error)]
    assert all(isinstance(text, str) and text for text in found)


CALLS = ["np.array", "np.ones", "np.full", "np.arange", "np.linspace", "np.random.randint"]
ATOMS = ["0", "3", "-1", "1e400", "0.5", "'a'", "np.int8", "True", "np.nan", "None", "10" * 12]
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.builds(
            "{}({})".format, st.sampled_from(CALLS), st.lists(inner, max_size=3).map(",".join)
        ),
        st.builds(
            "({}){}({})".format, inner, st.sampled_from([*"+*/", ".astype", ".reshape"]), inner
        ),
        st.builds("[{},{}]".format, inner, inner),
    ),
    max_leaves=6,
)
WRITTEN = [b"np.array([[1, 2.5]], dtype=np.float32).reshape(2, 1) * -3", b"np.load('f.npy')"]


@MANY
@given(EXPRESSIONS | damaged(WRITTEN).map(lambda text: text.decode("latin-1")))
def test_any_expression_is_an_array_or_a_refusal(text):
    try:
        kind = parse_array(text, ROOT).dtype.kind
    except UnreadableError:
        kind = "refused"
    assert kind in [*"biufSU", "refused"]


def lines_like(*samples):
    """A sample with a value replaced by any JSON, or with its bytes damaged."""
    replaced = st.sampled_from(samples).flatmap(
        lambda one: st.builds(lambda k, v: one | {k: v}, st.sampled_from(list(one)), JSON)
    )
    texts = (replaced | JSON).map(lambda value: json.dumps(value).encode())
    return texts | damaged([json.dumps(one).encode() for one in samples])


class Scripted(LocalRuntime, SharesFolders):
    """A runtime whose one worker says these lines, whatever it is asked."""

    def __init__(self, *lines):
        self._lines = [line + b"\n" for line in lines]

    def start(self, *_):
        return self

    def send(self, data):
        pass

    def receive(self, timeout):
        return self._lines.pop(0) if self._lines else b""

    def stop(self):
        return ""


HELLO = {"python": "3.11.9", "packages": {"six": "1.0"}, "modules": {"numpy": "2"}, "paths": ["/"]}
ENDING = {"status": 0, "log": "", "out_of_memory": False}


@settings(max_examples=100)
@given(lines_like(HELLO) | st.just(json.dumps(HELLO).encode()), lines_like(ENDING))
def test_any_reply_is_an_ending_or_a_refusal(folder, hello, ending):
    own = Environment("e", "3.11", interpreter="python")
    worker = Worker(
        Scripted(hello, ending),
        LockedEnvironment(own, Lock("", "", (), ()), ROOT),
        folder(),
        Access(),
    )
    with suppress(EnvError):
        worker.start()
        assert all(isinstance(path, str) for path in worker.paths)
        assert all(isinstance(text, str) for text in worker.inventory["packages"].values())
        ended = worker.run({}, 1)
        assert isinstance(ended.status, int | None)
        assert isinstance(ended.log, str)


def test_a_sound_reply_is_not_refused(folder):
    replies = Scripted(json.dumps(HELLO).encode(), json.dumps(ENDING).encode())
    own = Environment("e", "3.11", interpreter="python")
    worker = Worker(replies, LockedEnvironment(own, Lock("", "", (), ()), ROOT), folder(), Access())
    worker.start()
    assert worker.run({}, 1).status == ENDING["status"]


ENTRIES = [
    {"event": "phase", "name": "load"},
    {"event": "error", "message": "boom", "quotable": "boom", "transient": False},
    {"event": "scope", "rows": 4, "pkg_resources": False, "ran": ["predict"], "loaded": ["six"]},
    {"event": "import", "stem": "tools"},
    {"event": "warning", "text": "careful"},
    {"event": "latency", "seconds": 0.5},
    {"event": "lookups", "role": "", "counts": [1, 0, 1], "seconds": 0.5},
]


@MANY
@given(st.lists(lines_like(*ENTRIES), max_size=4))
def test_any_journal_gives_evidence_that_can_be_stored(folder, lines):
    (path := folder() / "journal").write_bytes(b"\n".join(lines))
    journal = read_journal(path)
    assert not journal.done
    assert json.dumps(vars(journal.evidence("", None)), default=vars, allow_nan=False)


ARRAYS = [written(lambda f, a=a: np.save(f, a)) for a in (np.ones((2, 3), "f4"), np.array(["a"]))]
ENTRY = {"name": "y", "file": "0.npy", "dtype": None}


@MANY
@given(damaged(ARRAYS), lines_like(ENTRY) | st.just(json.dumps(ENTRY).encode()))
@example(ARRAYS[1][:-1] + b"\x01", json.dumps(ENTRY).encode())
def test_any_outputs_can_be_compared_or_are_refused(folder, array, entry):
    ((outputs := folder()) / "0.npy").write_bytes(array)
    (outputs / "index.json").write_bytes(b'{"arrays": [%s]}' % entry)
    with suppress(UnreadableError):
        tensors = open_folder(outputs)
        assert not any(values.outside for values in compare(tensors, tensors, Tolerance()).values)


def test_sound_outputs_are_not_refused(folder):
    ((outputs := folder()) / "0.npy").write_bytes(ARRAYS[0])
    (outputs / "index.json").write_text(json.dumps({"schema": 1, "arrays": [ENTRY]}))
    assert open_folder(outputs)["y"].shape == (2, 3)
