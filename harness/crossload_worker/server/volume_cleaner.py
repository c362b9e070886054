"""Empties a worker's volumes, each time that the host sends a line. The daemon cannot delete."""

import os
import sys


def remove(path: str) -> None:
    if os.path.islink(path) or not os.path.isdir(path):
        os.unlink(path)
    else:
        empty(path)
        os.rmdir(path)


def empty(folder: str) -> None:
    os.chmod(folder, 0o755)
    for name in os.listdir(folder):
        remove(os.path.join(folder, name))


if __name__ == "__main__":
    while sys.stdin.readline():
        for top in sys.argv[1:]:
            empty(top)
        os.write(1, b"\n")
