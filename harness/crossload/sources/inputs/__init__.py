"""A case's inputs, on their way to the environments that decode them."""
