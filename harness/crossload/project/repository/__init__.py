"""Reads a team's repository for `crossload init`. Nothing in it is imported or unpickled."""
