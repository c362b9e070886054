"""`crossload explain` in PyTorch and Keras. CI has the other frameworks."""

import pytest

import altered


@pytest.mark.parametrize(
    "name", [name for name in altered.MODELS if name[:5] in ("torch", "keras")]
)
def test_it_names_the_layer_whose_weights_were_altered(large_project, name):
    altered.is_found(large_project(), name)
