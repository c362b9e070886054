"""A linear model, saved as JSON: a patsy formula, and a coefficient for each of its columns."""
