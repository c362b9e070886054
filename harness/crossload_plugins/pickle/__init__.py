"""Pickles, plain or by joblib."""
