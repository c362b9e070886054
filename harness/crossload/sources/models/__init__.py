"""Tells what a model file is, and what wrote it, from its bytes alone."""
