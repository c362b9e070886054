"""Brings steps to their outcomes, from the store or on workers."""
