"""Joins the stages below into a run of one project."""
