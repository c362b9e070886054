import pytest

BOTH = ["pandas==2.2.3", "scikit-learn==1.5.2"]
OLD = ["xgboost==2.1.4", "lightgbm==4.3.0", "skops==0.11.0", *BOTH]
NEW = ["xgboost==3.1.3", "lightgbm==4.6.0", "skops==0.13.0", *BOTH]
CITIES = {"path": "shops.csv", "columns": {"city": ["Bern", "Lima", "Oslo", "Pune"]}}


@pytest.fixture(scope="module")
def saved(save):
    return save("tables.py", OLD, NEW)


def test_skops_estimators_with_no_predict_and_a_dict_of_models(saved):
    formats = saved.matches("plain-*")
    assert (formats["plain-linear"], formats["plain-untrusted"]) == ("skops", "skops")
    saved.matches_with_no_inputs("plain-*")
    saved.names_the_damage("plain-linear.skops")
    assert saved.recorded("plain-linear.skops") == ["scikit-learn==1.5.2", "skops==0.11.0"]


def test_lines_of_text_reach_a_pipeline_and_a_classifier_behind_its_vectorizer(saved):
    assert len(saved.matches("text-*", inputs="reviews.txt")) == 2


def test_a_wrapper_stops_early_and_a_golden_file_can_hold_any_of_its_calls(saved):
    assert len(saved.matches("stopped-[bc]*")) == 2
    # A lone array fits two of its calls, which differ, and so could be meant for the other.
    files = {"inputs": "inputs/{name}.npz", "expected": "expected/{name}.npz"}
    cells = saved.run(a={"model": "models/stopped-[pw]*", **files}).cells.values()
    golden = [(cell["verdict"], cell["weak"]) for cell in cells if cell["writer"] == "expected"]
    assert golden == [("match", True)] * 2
    cell = saved.run(a={"model": "models/stopped-both.json"}).moved
    assert {"XGBClassifier.predict", "XGBClassifier.predict_proba"} < set(cell["scope"]["ran"])


def test_lightgbm_gets_its_own_columns_and_its_categories_of_numbers_and_of_digits(saved):
    assert len(saved.matches("shops-*", inputs="shops.csv")) == 2


def test_xgboost_gets_the_codes_of_the_listed_categories(saved):
    assert len(saved.matches("cities-*", inputs=CITIES)) == 2


def test_codes_that_cannot_be_right_make_a_match_weak(saved):
    cell = saved.run(a={"model": "models/cities-file.json", "inputs": "shops.csv"}).moved
    assert (cell["weak"], "lack some categories of city" in cell["message"]) == (True, True)


def test_from_3_1_xgboost_keeps_its_categories(save):
    saved = save("tables.py", NEW, ["xgboost==3.2.0", *BOTH])
    assert len(saved.matches("cities-*", inputs="shops.csv")) == 2


def test_a_recipe_gets_a_zip_based_model_as_its_file(saved):
    saved.project.write(
        "loader.py",
        """\
        import skops.io
        def load(file): return skops.io.load(file)
        def infer(estimator, batch): return estimator.predict_proba(batch["arr_0"])
        """,
    )
    run = saved.run(
        a={
            "model": "models/plain-linear.skops",
            "recipe": "loader.py",
            "inputs": "inputs/plain-linear.npz",
        }
    )
    assert (run.status, run.moved["verdict"]) == (0, "match")


def test_skops_from_a_recipe(saved):
    recipe = """\
        import numpy, sklearn.linear_model
        X = numpy.random.RandomState(0).rand(20, 3)
        inputs = lambda: {"x": X}
        build = lambda: sklearn.linear_model.Ridge().fit(X, X[:, 0])
        """
    saved.saves_from_a_recipe(recipe, "skops")
