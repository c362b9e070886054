"""Counts the leaves of a model's trees that rows reach, and makes rows that reach them.

A plugin reads its framework's trees into the `Ensemble` of nodes.py. It gives its runner the
`Coverage` of coverage.py, and the `Probes` of probes.py.
"""
