"""The values that every layer shares: the matrix, steps, cells and results."""
