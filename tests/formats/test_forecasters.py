import pytest

OLD = ["statsmodels==0.14.4", "prophet==1.1.7", "cmdstanpy==1.2.5", "pandas==2.2.3"]
NEW = ["statsmodels==0.14.6", "prophet==1.2.1", "pandas==2.3.3"]


@pytest.fixture(scope="module")
def saved(save):
    return save("forecasters.py", OLD, NEW)


def test_a_forecast_needs_no_inputs(saved):
    assert len(saved.matches("alone-*", inputs=None)) == 3


def test_the_inputs_are_the_future_and_its_regressors(saved):
    formats = saved.matches("given-*", inputs="ahead.csv")
    assert (formats["given-prophet"], formats["given-pickled"]) == ("prophet", "pickle")
    saved.matches_with_no_inputs("given-*")
    saved.names_the_damage("given-prophet.json")
    assert saved.recorded("given-prophet.json")[0] == "prophet==1.1.7"


def test_prophets_random_intervals_are_not_compared(saved):
    cell = saved.run(a={"model": "models/given-prophet.json", "inputs": "ahead.csv"}).moved
    assert ("yhat" in cell["measures"], "yhat_lower" in cell["measures"]) == (True, False)
