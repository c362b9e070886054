"""Empties a worker's volumes, each time that the host sends a line. The daemon cannot delete."""

import os
import shutil
import sys


def empty(folder: str) -> None:
    os.chmod(folder, 0o755)
    for parent, names, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            if not os.path.islink(path):
                os.chmod(path, 0o700)
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            os.unlink(entry.path)


if __name__ == "__main__":
    while sys.stdin.readline():
        for top in sys.argv[1:]:
            empty(top)
        os.write(1, b"\n")
