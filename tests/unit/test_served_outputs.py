"""What a service answers with, and how its text is reported."""

import dataclasses
import datetime

import numpy as np
import pandas as pd
import pytest

from crossload.comparison.compare import compare
from crossload.comparison.describe import describe
from crossload.core.matrix import Tolerance
from crossload.core.tensors import open_folder
from crossload_worker.sdk import arrays, results, texts


@dataclasses.dataclass
class Answer:
    score: float
    day: datetime.date


@pytest.mark.parametrize(
    ("result", "outputs"),
    [
        ([{"a": 1, "b": [0.5, 1.5]}] * 2, {"a": [1, 1], "b": [[0.5, 1.5]] * 2}),
        ([{"a": 1}, {"b": 2}], {"0.a": 1, "1.b": 2}),
        ([1.5, None], {"0": 1.5, "1": "None"}),
        ((n for n in (1, 2)), {"output": [1, 2]}),
        ([Answer(0.5, datetime.date(2024, 1, 2))], {"score": [0.5], "day": ["2024-01-02"]}),
        (pd.DataFrame({"a": ["x", None], "b": [1, 2]}), {"a": ["x", "None"], "b": [1, 2]}),
    ],
)
def test_records_become_columns(result, outputs):
    found = arrays.flatten(results.simplify(result))
    assert {name: array.values.tolist() for name, array in found.items()} == outputs


def test_an_array_in_a_frames_cell_keeps_every_value():
    vectors = np.random.RandomState(0).rand(2, 2000)
    frame = pd.DataFrame({"id": ["a", "b"], "vector": list(vectors)})
    found = arrays.flatten(results.simplify(frame))
    assert np.array_equal(found["vector"].values, vectors)
    assert found["id"].values.tolist() == ["a", "b"]


@pytest.fixture
def describe_texts(tmp_path):
    def describe_texts(*sides, with_values=True):
        for number, (text, tokens, margins) in enumerate(sides):
            notes = texts.token_notes([["same"], tokens], [[9.0], margins])
            output = arrays.Noted(np.array(["same", text]), notes)
            arrays.save(arrays.flatten({"text": output}), str(tmp_path / str(number)))
        found = compare(open_folder(tmp_path / "0"), open_folder(tmp_path / "1"), Tolerance())
        return describe(found, with_values)

    return describe_texts


def test_both_strings_the_first_other_token_and_its_margin(describe_texts):
    said = describe_texts(
        ("a cat", ["a", "cat"], [3.0, 0.002]), ("a dog", ["a", "dog"], [3.0, 0.5])
    )
    assert said.splitlines() == [
        "text: 1 of 2 rows differ",
        "in row 1, expected 'a cat'",
        "and got 'a dog'",
        "token 2 is the first to differ: 'cat', then 'dog'; it led the next best by 0.002, "
        "then by 0.5",
    ]


def test_a_text_that_stops_sooner(describe_texts):
    said = describe_texts(("a cat", ["a", "cat"], [3.0, 1.0]), ("a", ["a"], [3.0]))
    assert said.endswith("token 2 is the first to differ: 'cat', then the end")


def test_the_same_tokens_point_to_decoding(describe_texts):
    said = describe_texts(("a.", ["a", "."], [1.0, 1.0]), ("a .", ["a", "."], [1.0, 2.0]))
    assert said.endswith("it is their decoding that differs")


def test_what_may_be_shared_holds_no_text(describe_texts):
    sides = ("secret", ["secret"], [1.0]), ("other", ["other"], [1.0])
    assert describe_texts(*sides, with_values=False) == "text: 1 of 2 rows differ"
