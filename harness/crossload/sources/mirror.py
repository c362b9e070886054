"""Copies an S3 object, or all below a prefix, into the cache, and again when it changes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from crossload.sources.download import MAX_BYTES
from crossload.store.blobs import THREADS
from crossload.store.s3 import S3Bucket
from crossload.util.errors import UnreadableError
from crossload.util.hashing import hash_value
from crossload.util.locking import file_lock, scratch
from crossload.util.progress import Progress


def mirror(url: str, cache: Path, progress: Progress) -> Path:
    name, _, key = url.removeprefix("s3://").strip("/").partition("/")
    bucket = S3Bucket(f"s3://{name}")
    parent = key[: key.rfind("/") + 1]

    def listing() -> list[tuple[str, str, int]]:
        found = list(bucket.objects(key))
        return [o for o in found if o[0] == key] or [
            o for o in found if not key or o[0].startswith(f"{key}/")
        ]

    if not (objects := listing()):
        raise UnreadableError(f"{url} does not exist.")
    if sum(size for _, _, size in objects) > MAX_BYTES:
        raise UnreadableError(f"{url} is over the limit of {MAX_BYTES >> 30} GiB.")
    if any(part in ("", "..") for inner, _, _ in objects for part in inner.split("/")):
        raise UnreadableError(f"{url} has a key with `..` or `//` in it, which no file can have.")
    entry = cache / "sources" / f"s3-{hash_value([url, objects])}"
    with file_lock(entry.name):
        if not entry.exists():
            with scratch(cache / "fetching") as work, progress.doing(f"download {url}", slow=True):

                def one(inner: str) -> None:
                    target = work / "entry" / inner.removeprefix(parent)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    bucket.download(inner, target)

                with ThreadPoolExecutor(THREADS) as threads:
                    list(threads.map(one, (inner for inner, _, _ in objects)))
                if listing() != objects:
                    raise UnreadableError(f"{url} changed as it was downloaded. Run it again.")
                entry.parent.mkdir(exist_ok=True)
                (work / "entry").rename(entry)
    return entry / key.removeprefix(parent)
