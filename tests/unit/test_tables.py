"""Tables as people save them, from the file to the frame that a model gets."""

import csv
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from crossload.core.sources import MAX_TEXT_BYTES
from crossload.util.errors import UsageError
from crossload_worker.base import scope
from crossload_worker.sdk.signatures import Runner

CLEAN = """\
age,fee,city,joined,active,zip
31,19.5,Zürich,2024-01-31,true,08001
45,,"Paris, 5e",2023-12-01,false,75005
27,1204.25,,,true,10115
"""
CONTINENTAL = """\
age;fee;city;joined;active;zip
31;19,5;Zürich;31.01.2024;TRUE;08001
45;;Paris, 5e;01.12.2023;FALSE;75005
27;1.204,25;;;TRUE;10115
"""
QUICK = settings(max_examples=300, suppress_health_check=list(HealthCheck))


@pytest.fixture
def open_csv(project, decoder):
    def open_csv(content, settings=""):
        data = content if isinstance(content, bytes) else content.encode()
        (project.root / "sample.csv").write_bytes(data)
        return decoder(f"{{path: sample.csv, {settings}}}")

    return open_csv


@pytest.fixture
def read(open_csv):
    return lambda *arguments: open_csv(*arguments).load()


def by_pandas(text):
    return pd.read_csv(io.BytesIO(text.encode()))


def assert_same(frame, expected):
    pd.testing.assert_frame_equal(frame, expected, check_exact=True)


def quoted(delimiter):
    text = io.StringIO()
    rows = csv.reader(CLEAN.splitlines())
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


CELLS = st.one_of(
    st.integers(-(10**21), 10**21).map(str),
    st.floats().map(repr),
    st.sampled_from(["", " ", "NA", "None", "true", "False", "007", "1,2", "1.234", " a", "b "]),
    st.sampled_from(["2024-01-31", "01/02/2024", "a;b", "c;d", "a|b", "x\ty", 'say "hi"', "#1"]),
    st.text('ab1 ,;|."\né', max_size=5),
)
NAMES = st.sampled_from(["id", "text", "a", "b", "a b", " c", "x.1", "NA", "größe", "fee, net", ""])


@QUICK
@given(
    st.lists(NAMES, min_size=1, max_size=4).flatmap(
        lambda names: st.tuples(
            st.just(names),
            st.lists(st.tuples(*[CELLS] * len(names)), min_size=1, max_size=5),
        )
    ),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_pandas_reads_as_it_stands_is_exactly_that_frame(read, table, newline, quoting):
    names, rows = table
    # A first row that ends in an empty cell is how a spreadsheet saves a title.
    assume(names[-1])
    text = io.StringIO()
    csv.writer(text, lineterminator=newline, quoting=quoting).writerows([names, *rows])
    expected = by_pandas(text.getvalue())
    assume(len(expected))
    assert_same(read(text.getvalue()), expected)


@pytest.mark.parametrize(
    "text",
    [
        "text\nsmall; cheap\nlarge; dear\nred; new\n",
        "tags\nred|new\nold|blue\n",
        "a,,c\nx,y,z\nu,v,w\n",
        'x,items\n1.234,"1,2"\n2.500,"3,4"\n',
        "a,a\n1,2\n",
        "a,b\n1,2\n,\n3\na,b\n",
        '"x","y"\n"1",0.5,"u"\n"2",1.5,"v"\n',
        ",fee\n0,1.5\n1,2.5\n",
        'size,name\n5" disk,"a"b\n',
    ],
)
def test_odd_files_that_pandas_reads(read, text):
    assert_same(read(text), by_pandas(text))
    assert not scope.left_out


SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "no last newline": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "title": "Churn sample\n\n" + CLEAN,
    "title with a comma": "Churn sample, May 2024\n" + CLEAN,
    "padded title": "Churn sample,,,,,\nExported,2024-05-01,,,,\n,,,,,\n" + CLEAN,
    "comment": "# exported by hand\n" + CLEAN,
    "rows that end in a delimiter": CLEAN.replace("5\n", "5,\n").replace("1\n", "1,\n"),
    "spaces before quotes": CLEAN.replace(",", ", ").replace(",  5e", ", 5e"),
    "quoted": quoted(","),
    "tabs": quoted("\t"),
    "semicolons": quoted(";"),
    "title above semicolons": "Kunden\n" + quoted(";"),
    "continental": CONTINENTAL,
    "sep line": "sep=;\n" + CONTINENTAL,
    "all at once": ("Kunden;;;;;\n;;;;;\n" + CONTINENTAL).replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_was_saved(read, name):
    frame, expected = read(SAVED[name]), by_pandas(CLEAN)
    if "31.01.2024" in str(SAVED[name]):  # Dates are text, as they were written.
        expected["joined"] = pd.Series(["31.01.2024", "01.12.2023", None], dtype="str")
    assert_same(frame, expected)
    has_title = "title" in name or name in ("comment", "all at once")
    assert any("as its title" in text for text in scope.left_out) == has_title


def needs_dates(decoder):
    frame = decoder.load()
    return frame if frame["joined"].dt.day.tolist()[:2] == [31, 1] else None


@pytest.mark.parametrize(
    ("content", "changes"),
    [
        (CLEAN, "typed joined as dates, zip as text"),
        (CONTINENTAL, "typed joined as dates, zip as text"),
        (CLEAN + ",,,,,\n", "dropped 1 rows"),
        (CLEAN + CLEAN.splitlines()[0], "dropped 1 rows"),
        (CLEAN.replace("\n", ",\n"), "dropped the columns Unnamed: 6"),
    ],
)
def test_a_model_that_raises_gets_the_first_releases_table(open_csv, content, changes):
    decoder = open_csv(content)
    frame = decoder.with_fallback(lambda: needs_dates(decoder))
    assert frame["zip"].tolist() == ["08001", "75005", "10115"]
    assert frame["fee"].tolist()[::2] == [19.5, 1204.25]
    (said,) = scope.left_out
    assert changes in said


def test_a_reader_follows_the_writer_and_never_falls_back_by_itself(open_csv, reopen):
    writer = open_csv(CLEAN)
    reader = reopen(writer)
    with pytest.raises(AttributeError):
        reader.with_fallback(lambda: needs_dates(reader))
    writer = open_csv(CLEAN)
    writer.with_fallback(lambda: needs_dates(writer))
    assert reopen(writer).load()["joined"].dtype.kind == "M"


def test_a_column_that_the_model_knows_as_text_keeps_its_zeros(open_csv):
    decoder = open_csv(CLEAN)
    decoder.fit(lambda: Runner(print, texts=lambda: {"zip": {"08001"}, "age": {"young", "old"}}))
    frame = decoder.load()
    assert frame["zip"].tolist() == ["08001", "75005", "10115"]
    assert frame["age"].tolist() == [31, 45, 27]


@pytest.mark.parametrize(
    ("content", "cause", "settings", "values"),
    [
        ("a;b\n1,234;x\n", ":2: 1,234 could have a decimal mark", "decimal: ','", [1.234]),
        ("a;b\n1.234;x\n", ":2: 1.234 could have a decimal mark", "decimal: ','", [1234]),
        ("a\tb\n1.234\t1,2\n", ":2: 1.234 could have a decimal mark", "decimal: '.'", [1.234]),
        ("a\né\n".encode("cp1252"), "is not UTF-8 text", "encoding: cp1252", ["é"]),
        ("a\né\n".encode("utf-16"), "is not UTF-8 text", "encoding: utf-16", ["é"]),
    ],
)
def test_what_is_ambiguous_is_named_and_can_be_settled(read, content, cause, settings, values):
    with pytest.raises(UsageError, match=cause):
        read(content)
    assert read(content, settings)["a"].tolist() == values


def test_dates_that_the_case_declares(read):
    with pytest.raises(UsageError, match="day or the month first"):
        read("a\n01/02/2024\n", "columns: {a: date}")
    assert read("a\n01/02/2024\n", "dates: '%d/%m/%Y'")["a"].tolist() == [datetime(2024, 2, 1)]
    found = read("a\n01/02/2024\n31/03/2024\n", "columns: {a: date}")["a"]
    assert found.tolist() == [datetime(2024, 2, 1), datetime(2024, 3, 31)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no rows"),
        ("a,b\n", "has no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", ":3: this row has 3 fields"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "no line above it names all of its 4 columns"),
        ('a,b\n1,"x\n2,y\n', ":2: a quote is never closed"),
        ("a;b\n1,5;2.5\n", "has a decimal comma, and 2.5 a decimal point"),
        (b"\x1f\x8b\x08\x00", "is compressed"),
        (b"ARROW1\0\0", "as Feather"),
        (b"\x80\x04\x95", "is a pickle"),
    ],
)
def test_what_is_broken_is_named(read, content, cause):
    with pytest.raises(UsageError, match=rf"matrix.yaml:4: (Cannot read )?sample.csv.*{cause}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("id,fee\n1,2\n2,3\n3,4\nTotal,9\n", "column id of the CSV file as text, as line 5 has"),
        ("id;fee\n1;2,5\n2;1\xa0234,5\n", "column fee of the CSV file as text, as line 3 has"),
        ("id,fee\n1,2\n,\n", "line 3 of the CSV file is a row of nulls"),
        ("id;fee\n1;2,5\n2;1.234,5\n3;\n", None),
    ],
)
def test_what_pandas_reads_otherwise_than_was_meant_is_named(project, decoder, content, warning):
    project.write("sample.csv", content)
    index = Path(decoder("sample.csv").folder, "raw", "index.json")
    (entry,) = json.loads(index.read_text())["inputs"]
    assert [warning in said for said in entry["warnings"]] == ([True] if warning else [])


def test_a_file_over_the_limit_is_refused_before_the_plan_hashes_it(project):
    with project.write("sample.csv", "a,b\n1,2\n").open("r+b") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    (project.root / "m.pkl").write_bytes(b"\x80\x02}.")
    matrix = "environments: {e: {packages: numpy}}\n"
    matrix += "cases: {a: {model: m.pkl, inputs: sample.csv, writers: e, readers: e}}"
    project.write("matrix.yaml", matrix)
    run = project("plan")
    assert run.status == 2
    assert "over the limit of 32 MiB" in run.stderr


@pytest.mark.parametrize("content", ["1.5,2\n3,4\n", "1,5;2\n3;4\n", "0,1\n1.5,2\n3,4\n"])
def test_with_no_names_it_is_a_matrix(read, content):
    assert read(content)["input"].tolist() == [[1.5, 2], [3, 4]]


def test_dropping_and_declared_types(read):
    frame = read(CLEAN, "drop: [age, fee], columns: {city: category, zip: string}")
    assert list(frame) == ["city", "joined", "active", "zip"]
    assert frame["city"].cat.codes.tolist() == [1, 0, -1]
    assert frame["zip"][0] == "08001"
    with pytest.raises(UsageError, match=r"has no column cty\. Did you mean `city`"):
        read(CLEAN, "drop: cty")
    with pytest.raises(UsageError, match=r":2: `Zürich` is not a number"):
        read(CLEAN, "columns: {city: number}")


@QUICK
@given(
    st.lists(st.integers(-(10**9), 10**9).map(lambda n: n / 64), min_size=2, max_size=6),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
)
def test_numbers_are_exact_or_refused(read, numbers, style):
    delimiter, decimal = style
    text = io.StringIO()
    rows = ([repr(number).replace(".", decimal), "x"] for number in numbers)
    csv.writer(text, delimiter=delimiter).writerows([["a", "b"], *rows])
    try:
        found = read(text.getvalue())["a"].tolist()
    except UsageError as error:
        found = numbers if "could have a decimal mark" in str(error) else error
    assert found == numbers


PARQUET = {
    "age": pa.array([31, None], pa.int32()),
    "fee": [Decimal("1.50"), Decimal("2.25")],
    "city": ["Zürich", None],
    "active": [None, True],
    "day": [date(2024, 1, 31), None],
    "seen": pa.array([datetime(2024, 1, 31, tzinfo=UTC), None], pa.timestamp("ms", "CET")),
    "plan": pa.DictionaryArray.from_arrays([0, 1], ["low", "high"], ordered=True),
}


def test_parquet_is_what_pandas_reads(project, inputs):
    pq.write_table(pa.table(PARQUET | {"tags": [["a"], []]}), project.root / "sample")
    assert_same(inputs("sample"), pd.read_parquet(project.root / "sample"))
    assert not scope.left_out


def test_with_no_pyarrow_the_host_decodes_it_and_says_so(project, inputs, without):
    pq.write_table(pa.table(PARQUET), project.root / "sample", row_group_size=2)
    without("pyarrow", "fastparquet")
    frame = inputs("sample")
    assert frame["fee"].tolist() == [1.5, 2.25]
    assert frame["day"][0] == datetime(2024, 1, 31)
    assert str(frame["seen"].dt.tz) == "CET"
    assert frame["plan"].cat.ordered
    assert frame.isna().sum().tolist() == [1, 0, 1, 1, 1, 1, 0]
    assert scope.left_out == [
        "decoding the inputs: the writer has no pyarrow, so crossload decoded them"
    ]


def test_json_lines_are_what_pandas_reads(project, inputs):
    rows = [{"id": 1, "tags": ["a"], "created_at": "2024-01-31"}, {"id": 2, "tags": []}]
    path = project.write("sample.ndjson", "".join(json.dumps(row) + "\n" for row in rows))
    assert_same(inputs("sample.ndjson"), pd.read_json(path, lines=True))
    project.write("sample.ndjson", '{"id": 1}\n{"id": \n')
    with pytest.raises(UsageError, match=r"sample\.ndjson:2: this line is not a JSON object"):
        inputs("sample.ndjson")


def test_a_table_for_one_named_input_is_a_matrix(project, inputs):
    project.write("sample.csv", ",a,b\n0,1,2.5\n")
    np.testing.assert_array_equal(inputs("{rows: sample.csv}")["rows"], [[1, 2.5]])
