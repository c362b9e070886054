import numpy as np
import pytest

from crossload.cli import main


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", [0.5, 2.0])
    np.save("b.npy", [0.5, 2.1])

    def run(*arguments):
        status = main(["compare", *arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


def test_match_mismatch_and_tolerance(compare):
    assert compare("a.npy", "a.npy") == (0, "match: max_abs 0\n")
    status, said = compare("a.npy", "b.npy")
    assert status == 1
    assert "worst at [1]: expected 2.0, got 2.1" in said
    assert compare("a.npy", "b.npy", "--atol", "0.11")[0] == 0
    assert compare("a.npy", "b.npy", "--rtol", "0.06")[0] == 0


def test_a_lone_npy_stands_for_the_only_array_and_never_for_one_of_several(compare):
    np.savez_compressed("one.npz", logits=[0.5, 2.0])
    np.savez("two.npz", logits=[0.5, 2.0], labels=[1, 2])
    assert compare("a.npy", "one.npz")[0] == compare("one.npz", "a.npy")[0] == 0
    status, said = compare("two.npz", "a.npy")
    assert status == 2
    assert "logits, labels" in said


@pytest.mark.parametrize("values", [[], [np.nan]])
def test_a_useless_reference_is_no_answer(compare, values):
    np.save("c.npy", np.array(values))
    assert compare("c.npy", "c.npy")[0] == 3


def test_a_weak_match_says_so(compare):
    np.save("c.npy", np.zeros(4))
    assert "weak" in compare("c.npy", "c.npy")[1]


def test_a_pickle_is_not_loaded(compare, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.save("c.npy", np.array([Trap()]))
    status, said = compare("c.npy", "c.npy")
    assert (status, "pickles" in said) == (2, True)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-4], "12 bytes follow"),
        (lambda data: data.replace(b"(2,), }      ", b"(99999999,),}"), "(99999999,)"),
        (lambda data: data[:20], "Cannot read c.npy"),
        (lambda data: b"0.5,2.0\n", "not in numpy's"),
        (lambda data: b"", "not in numpy's"),
        (lambda data: b"PK\x03\x04" + data, "Cannot read c.npy"),
    ],
)
def test_a_damaged_file_is_named(compare, tmp_path, damage, cause):
    (tmp_path / "c.npy").write_bytes(damage((tmp_path / "a.npy").read_bytes()))
    status, said = compare("a.npy", "c.npy")
    assert status == 2
    assert cause in said


def test_a_missing_file_is_named(compare):
    assert compare("a.npy", "no.npy") == (2, "Cannot read no.npy: No such file or directory.\n")


@pytest.mark.parametrize("value", ["nan", "inf", "-1", "1,5"])
def test_a_tolerance_that_would_pass_anything_is_refused(compare, value):
    with pytest.raises(SystemExit, match="2"):
        compare("a.npy", "b.npy", f"--atol={value}")
