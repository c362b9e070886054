"""CatBoost's .cbm files and pickles, with categorical and text features."""

import pytest

from saved import save

OLD, NEW = ["catboost==1.2.5"], ["catboost==1.2.10"]


@pytest.fixture(scope="module")
def saved(new_project):
    return save(new_project(own_locks=True), "catboost_models.py", OLD, NEW)


@pytest.mark.parametrize(("name", "found"), [("churn.cbm", "catboost"), ("pickled.pkl", "pickle")])
def test_a_classifier_gives_the_scripts_answers(saved, name, found):
    assert saved.matches(name, inputs="sample.csv") == {"a": found}
    assert saved.recorded(name)[0] == OLD[0]


@pytest.mark.thorough
def test_a_regressor_with_its_own_rows_and_with_none(saved):
    assert saved.matches("plain.cbm") == {"a": "catboost"}
    saved.matches_with_no_inputs("plain.cbm")


def test_a_match_on_guessed_categories_is_weak(saved):
    run = saved.run(a={"model": "models/churn.cbm"})
    assert (run.moved["verdict"], bool(run.moved["weak"])) == ("match", True), run
    assert "are guesses" in run.stdout


def test_from_a_recipe(saved):
    recipe = """\
        import catboost, numpy as np
        inputs = lambda: {"x": np.random.normal(size=(32, 3))}
        settings = {"verbose": 0, "allow_writing_files": False}
        build = lambda: catboost.CatBoostRegressor(5, **settings).fit(inputs()["x"], np.arange(32))
        """
    saved.saves_from_a_recipe(recipe, "catboost", "pickle")
