import pytest

OLD = ["xgboost==1.7.6", "lightgbm==3.3.5", "scikit-learn==1.3.2", "pandas==2.1.4"]
NEW = ["xgboost==3.0.5", "lightgbm==4.6.0", "scikit-learn==1.5.2", "pandas==2.2.3"]


@pytest.fixture(scope="module")
def saved(save):
    return save("boosters.py", OLD, NEW)


def test_boosters(saved):
    assert saved.matches("[xl]*") == {
        "xgboost-json": "xgboost-json",
        "xgboost-softmax": "xgboost-json",
        "xgboost-linear": "xgboost-json",
        "xgboost-ubj": "xgboost-ubj",
        "xgboost-binary": "xgboost-binary",
        "xgboost-booster": "pickle",
        "lightgbm-text": "lightgbm",
        "lightgbm-booster": "pickle",
    }
    saved.matches_with_no_inputs("[xl]*")


def test_their_scikit_learn_wrappers(saved):
    saved.matches("wrapped-*")
    saved.matches_with_no_inputs("wrapped-*")


def test_a_table_with_categories(saved):
    saved.matches("plans-lightgbm.txt", inputs="plans.csv")


def test_recorded_versions(saved):
    for name in ("xgboost-json.json", "xgboost-ubj.ubj", "xgboost-booster.pkl"):
        assert saved.recorded(name)[0] == "xgboost==1.7.6"
    assert saved.recorded("xgboost-binary.bin") == ["xgboost==1.7.*"]
    run = saved.project("check", "models/wrapped-xgboost.joblib", "--to=xgboost==2.0.3")
    assert run.by_reader == {"xgboost-1.7.6": "match", "xgboost-2.0.3": "match"}, run


@pytest.mark.parametrize(
    ("model", "formats"),
    [
        ("xgboost.train({}, xgboost.DMatrix(X, X[:, 0]))", ["xgboost-json", "xgboost-ubj"]),
        ("lightgbm.train({}, lightgbm.Dataset(X, X[:, 0]))", ["lightgbm"]),
        ("xgboost.XGBClassifier().fit(X, X[:, 0] > 0)", ["pickle", "joblib"]),
    ],
)
def test_from_a_recipe(saved, model, formats):
    head = "import lightgbm, numpy, xgboost\nX = numpy.random.RandomState(0).rand(99, 3) - 0.5\n"
    recipe = f"{head}inputs = lambda: {{'x': X}}\nbuild = lambda: {model}\n"
    saved.saves_from_a_recipe(recipe, *formats)
