"""`--scheduler`: the same steps, on the workers of a Dask cluster."""
