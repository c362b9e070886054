"""The Python interfaces: `crossload.check`, and `pytest --crossload`."""
