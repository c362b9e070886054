"""Turns the outcomes of a cell's steps into its verdict and its scope."""
