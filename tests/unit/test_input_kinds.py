"""Lines of text, clips, gzipped and columnar tables, from the file to what a model gets."""

import gzip

import numpy as np
import pandas as pd
import pytest
import soundfile

from crossload.core.sources import MAX_TEXT_BYTES
from crossload.util.errors import UsageError
from crossload_worker.base import scope
from crossload_worker.sdk.signatures import InputError, Runner
from crossload_worker.steps.decoding import clips

FRAME = pd.DataFrame({"fee": [1.5, 2.5, 4.0], "city": ["Oslo", "Lima", "Oslo"], "year": [1, 1, 2]})
LINES = ['Well, "this" has a comma', "  Grüße\tand a tab ", "form\x0cfeed\u2028too"]


@pytest.fixture
def lines(project, decoder):
    """What a pickled model gets of a .txt file."""

    def lines(content, takes_text=True):
        (project.root / "texts.txt").write_bytes(content)
        made = decoder("texts.txt", "format: pickle")
        made.fit(lambda: Runner(print, takes_text=takes_text))
        return made.load()

    return lines


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", [0, 1, 3])
def test_each_line_is_a_row_as_it_was_typed(lines, start, ending, last):
    assert lines((start + ending.join(LINES) + last * ending).encode())["text"].tolist() == LINES
    assert not scope.left_out


def test_blank_lines_are_counted(lines):
    assert lines(b"a\n\n \nb\n")["text"].tolist() == ["a", "b"]
    assert scope.left_out == ["the 2 blank lines of the inputs"]
    with pytest.raises(UsageError, match="has no line of text"):
        lines(b"\n\n")


def test_for_a_model_that_takes_no_text_it_is_a_table(lines):
    assert lines(b"a,b\n1,2\n", takes_text=False).to_dict("list") == {"a": [1], "b": [2]}
    with pytest.raises(InputError, match=r"texts\.txt:3: this row has 3 fields"):
        lines(b"a,b\n1,2\n3,4,5\n6,7\n", takes_text=False)


@pytest.mark.parametrize("content", ["one\ntwo\n", "one\ntwo, or so\n"])
def test_a_model_that_fails_on_the_table_gets_lines_and_so_do_its_readers(
    project, decoder, reopen, content
):
    project.write("texts.txt", content)
    writer = decoder("texts.txt", "format: custom")
    assert writer.with_fallback(lambda: writer.load()["text"].tolist()) == content.splitlines()
    assert reopen(writer).load()["text"].tolist() == content.splitlines()


@pytest.mark.parametrize("name", ["rows.csv.gz", "rows.jsonl.gz", "rows.feather"])
def test_a_table_in_another_form_is_the_same_frame(project, inputs, name):
    FRAME.to_csv(project.root / "rows.csv.gz", index=False)
    FRAME.to_json(project.root / "rows.jsonl.gz", orient="records", lines=True)
    FRAME.to_feather(project.root / "rows.feather")
    pd.testing.assert_frame_equal(inputs(name), FRAME)


@pytest.mark.parametrize("lacking", [(), ("pyarrow", "fastparquet")])
def test_partitioned_parquet_has_the_columns_of_its_folders(project, inputs, without, lacking):
    FRAME.to_parquet(project.root / "rows", partition_cols=["year"])
    project.write("rows/_SUCCESS", "")
    FRAME.to_parquet(project.root / "rows/_metadata")
    without(*lacking)
    found = inputs("rows")
    assert (found.to_dict("list"), found.year.dtype) == (FRAME.to_dict("list"), "category")


def test_a_damaged_part_is_refused_and_never_dropped(project, inputs):
    FRAME.to_parquet(project.root / "rows", partition_cols=["year"])
    part = min(project.root.glob("rows/*/*.parquet"))
    part.write_bytes(bytes(4) + part.read_bytes()[4:])
    with pytest.raises(UsageError, match=f"{part.name} is damaged"):
        inputs("rows")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"a\n" * 999)[:-9], "as gzip"),
        (b"a\n1\n", "as gzip"),
        (gzip.compress(b"1" * (MAX_TEXT_BYTES + 1), 1), "is over the limit"),
    ],
    ids=["truncated", "plain", "large"],
)
def test_a_gzipped_file_that_is_unfit_is_named(project, inputs, content, cause):
    (project.root / "rows.csv.gz").write_bytes(content)
    with pytest.raises(UsageError, match=rf"rows\.csv\.gz {cause}"):
        inputs("rows.csv.gz")


def test_listed_categories_give_the_codes(project, inputs):
    FRAME.to_csv(project.root / "rows.csv", index=False)
    found = inputs("{path: rows.csv, columns: {city: [Pune, Oslo, Lima], year: [2, 0, 1]}}")
    assert (list(found.city.cat.codes), list(found.year.cat.codes)) == ([1, 2, 1], [2, 2, 0])


def tone(rate, seconds=0.1):
    return 0.5 * np.sin(2 * np.pi * 400 * np.arange(int(rate * seconds)) / rate)


@pytest.mark.parametrize("has_soundfile", [True, False])
def test_clips_reach_a_processor_in_one_channel_at_its_rate(
    project, decoder, monkeypatch, has_soundfile
):
    (project.root / "clips").mkdir()
    soundfile.write(project.root / "clips/a.wav", tone(16_000), 16_000)
    soundfile.write(project.root / "clips/b.flac", np.stack([tone(44_100, 0.2)] * 2, 1), 44_100)
    project.write("clips/README.md", "Two tones.")
    monkeypatch.setattr(clips, "find_spec", lambda name: has_soundfile)
    made = decoder("clips")
    with pytest.raises(InputError, match="differ in their sample rate"):
        made.load()
    made.fit(lambda: Runner(print, process_clips=lambda clips_at: {"x": clips_at(16_000)}))
    for found, wanted in zip(made.load()["x"], [tone(16_000), tone(16_000, 0.2)], strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-3)


@pytest.mark.parametrize("content", [b"", b"<html>", b"RIFF\0\0\0\0WAVEfmt ", b"fLaC\0\0"])
def test_an_unreadable_clip_is_named(project, inputs, content):
    (project.root / "clip.wav").write_bytes(content)
    with pytest.raises(UsageError, match=r"Cannot read clip\.wav as WAV or FLAC"):
        inputs("clip.wav")
