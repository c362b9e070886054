"""Compares two sets of outputs, and describes how they differ."""
