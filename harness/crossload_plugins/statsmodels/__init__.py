"""statsmodels' regressions and forecasters."""
