"""From a line in matrix.yaml to installed packages: catalogue, lock, install."""
