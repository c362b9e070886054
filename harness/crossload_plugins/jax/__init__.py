"""JAX's exported functions."""
