"""Turns a matrix into cells and their steps. It runs nothing."""
