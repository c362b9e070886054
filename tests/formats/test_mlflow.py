import pytest

OLD = ["mlflow==2.16.2", "scikit-learn==1.4.2"]


@pytest.fixture(scope="module")
def saved(save):
    return save("mlflow_models.py", OLD, ["mlflow==3.1.4", "scikit-learn==1.5.2"])


def test_a_classifier_and_a_model_with_code_of_its_own(saved):
    assert saved.matches("[cp]*") == {"classifier": "mlflow", "priced": "mlflow"}
    saved.matches_with_no_inputs("priced")


def test_columns_that_the_signature_names_by_numbers(saved):
    assert saved.matches("numbered", inputs="numbered.csv") == {"a": "mlflow"}


def test_it_brings_its_requirements_and_its_input_example(saved):
    run = saved.project("check", "models/classifier", "--to=scikit-learn==1.5.2")
    assert run.by_reader == {"as-logged": "match", "scikit-learn-1.5.2": "match"}, run
    assert not any(cell["synthetic"] for cell in run.cells.values())
    assert "mlflow 2.16.2" in run.stdout.splitlines()[1]
