"""Find out whether saved models still load, and give the same numbers, in another environment."""

__version__ = "0.2.0"
