"""CSV and Parquet files, as people save them."""

import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crossload.errors import UsageError
from crossload.sources.inputs import delimited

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
VALUES = {
    "age": ("int64", [31, 45, 27]),
    "fee": ("float64", [19.5, None, 1204.25]),
    "city": ("U", ["Zürich", "Paris, 5e", None]),
    "joined": ("datetime64[us]", [datetime(2024, 1, 31), datetime(2023, 12, 1), None]),
    "active": ("bool", [True, False, True]),
    "zip": ("U", ["08001", "75005", "10115"]),
}


def plain(table):
    found = {}
    for name, column in table.columns.items():
        nulls = column.values != column.values if column.nulls is None else column.nulls
        values = [
            None if null else v for v, null in zip(column.values.tolist(), nulls, strict=True)
        ]
        found[name] = ("U" if column.values.dtype.kind == "U" else column.values.dtype.name, values)
    return found


@pytest.fixture
def read(project, inputs):
    def read(content, settings=""):
        data = content if isinstance(content, bytes) else content.encode()
        (project.root / "sample.csv").write_bytes(data)
        return inputs(f"{{path: sample.csv, {settings}}}")

    return read


def quoted(delimiter):
    text = io.StringIO()
    rows = csv.reader(CLEAN.splitlines())
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "no last newline": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title": "Churn sample\n\n" + CLEAN,
    "title with a comma": "Churn sample, May 2024\n" + CLEAN,
    "padded title": "Churn sample,,,,,\nExported,2024-05-01,,,,\n,,,,,\n" + CLEAN,
    "comment": "# exported by hand\n" + CLEAN,
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", ", ").replace(",  5e", ", 5e"),
    "quoted": quoted(","),
    "tabs": quoted("\t"),
    "semicolons": quoted(";"),
    "index": "".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines(True))),
    "repeated header": CLEAN.replace("\n45", "\n" + CLEAN.splitlines()[0] + "\n45"),
    "continental": CONTINENTAL,
    "sep line": "sep=;\n" + CONTINENTAL,
    "all at once": ("Kunden;;;;;\n;;;;;\n" + CONTINENTAL).replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_was_saved(read, name):
    assert plain(read(SAVED[name])) == VALUES


@pytest.mark.parametrize(
    ("content", "cause", "settings", "values"),
    [
        ("a;b\n1,234;x\n", ":2: 1,234 could have a decimal mark", "decimal: ','", [1.234]),
        ("a;b\n1.234;x\n", ":2: 1.234 could have a decimal mark", "decimal: ','", [1234]),
        ("a\n01/02/2024\n", "day or the month first", "dates: '%d/%m/%Y'", [datetime(2024, 2, 1)]),
        (
            "a\n1\n2\n3\nfour\n",
            ":5: `four` is not a number",
            "columns: {a: string}",
            [*"123", "four"],
        ),
        ("a\né\n".encode("cp1252"), "is not UTF-8 text", "encoding: cp1252", ["é"]),
        ("a\né\n".encode("utf-16"), "is not UTF-8 text", "encoding: utf-16", ["é"]),
    ],
)
def test_what_is_ambiguous_is_named_and_can_be_settled(read, content, cause, settings, values):
    with pytest.raises(UsageError, match=cause):
        read(content)
    assert plain(read(content, settings))["a"][1] == values


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no rows"),
        ("a,b\n", "has no rows"),
        ("a,b\n1,2\n3\n4,5\n", ":3: this row has 1 fields, and the table 2"),
        ("a,b\n1,2\n3,4,5\n6,7\n", ":3: this row has 3 fields"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "no line above it names all of its 4 columns"),
        ('a,b\n1,"x\n2,y\n', ":2: a quote is out of place"),
        ("a,a\n1,2\n", "two columns are named a"),
        ("a;b\n1,5;2.5\n", "has a decimal comma, and 2.5 a decimal point"),
    ],
)
def test_what_is_broken_is_named(read, content, cause):
    with pytest.raises(UsageError, match=rf"matrix.yaml:4: sample.csv.*{cause}"):
        read(content)


def test_a_file_over_the_limit_is_refused_unread(project, inputs):
    with (project.root / "sample.csv").open("wb") as file:
        file.truncate(delimited.MAX_BYTES + 1)
    with pytest.raises(UsageError, match="over the limit of 32 MiB"):
        inputs("sample.csv")


@pytest.mark.parametrize("content", ["1.5,2\n3,4\n", "1,5;2\n3;4\n", "0,1\n1.5,2\n3,4\n"])
def test_with_no_names_it_is_a_matrix(read, content):
    assert read(content)["input"].tolist() == [[1.5, 2], [3, 4]]


def test_dropping_and_categories(read):
    table = read(CLEAN, "drop: [age, fee], columns: {city: category}")
    city = table.columns["city"]
    assert list(table.columns) == ["city", "joined", "active", "zip"]
    assert (city.categories.tolist(), city.values.tolist()) == (["Paris, 5e", "Zürich"], [1, 0, -1])
    with pytest.raises(UsageError, match=r"has no column cty\. Did you mean `city`"):
        read(CLEAN, "drop: cty")


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.floats(allow_nan=False), min_size=2, max_size=6),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,"]),
)
def test_numbers_are_exact_or_refused(read, numbers, style):
    delimiter, decimal = style
    text = io.StringIO()
    rows = ([repr(number).replace(".", decimal), "x"] for number in numbers)
    csv.writer(text, delimiter=delimiter).writerows([["a", "b"], *rows])
    try:
        found = plain(read(text.getvalue()))["a"][1]
    except UsageError as error:
        found = numbers if "could have a decimal mark" in str(error) else error
    assert found == numbers


def test_parquet_keeps_its_types(project, inputs):
    columns = {
        "age": pa.array([31, None], pa.int32()),
        "fee": [Decimal("1.50"), Decimal("2.25")],
        "city": ["Zürich", None],
        "active": [None, True],
        "day": [date(2024, 1, 31), None],
        "seen": pa.array([datetime(2024, 1, 31, tzinfo=UTC), None], pa.timestamp("ms", "CET")),
        "plan": pa.DictionaryArray.from_arrays([0, 1], ["low", "high"], ordered=True),
    }
    pq.write_table(pa.table(columns), project.root / "sample", row_group_size=2)
    table = inputs("sample")
    assert plain(table) == {
        "age": ("float64", [31, None]),
        "fee": ("float64", [1.5, 2.25]),
        "city": ("U", ["Zürich", None]),
        "active": ("bool", [None, True]),
        "day": ("datetime64[D]", [date(2024, 1, 31), None]),
        "seen": ("datetime64[ms]", [datetime(2024, 1, 31), None]),
        "plan": ("int64", [0, 1]),
    }
    assert table.columns["seen"].timezone == "CET"
    assert table.columns["plan"].ordered
    assert table.columns["plan"].categories.tolist() == ["low", "high"]


def test_a_parquet_column_of_lists_is_refused(project, inputs):
    pq.write_table(pa.table({"tags": [["a"], []]}), project.root / "sample.parquet")
    with pytest.raises(UsageError, match=r"the column tags of sample\.parquet is list"):
        inputs("sample.parquet")


def test_a_table_for_one_named_input_is_a_matrix(project, inputs):
    project.write("sample.csv", "a,b\n1,2.5\n")
    np.testing.assert_array_equal(inputs("{rows: sample.csv}")["rows"], [[1, 2.5]])
