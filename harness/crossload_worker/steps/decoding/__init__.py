"""Turns a case's input files into what the model is given."""
