"""Fetches hf://OWNER/NAME[@REVISION][/PATH], with huggingface_hub's own token and cache."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

import huggingface_hub
from huggingface_hub import errors

from crossload.plugin import HubFiles, UnreadableError

_URL = re.compile(
    r"hf://(?P<repository>[\w.-]+(?:/[\w.-]+)?)"
    r"(?:@(?P<revision>refs/\w+/[\w.-]+|[^/]+))?(?:/(?P<path>.*?))?/?"
)
# A repository holds the same weights for several frameworks, and copies for other runtimes.
_NEEDLESS = (
    *("onnx/*", "openvino/*", "coreml/*", "original/*", "runs/*", "checkpoint-*/*", ".*"),
    *("*.onnx*", "*.h5", "*.msgpack", "*.ot", "*.tflite", "*.gguf", "*.md", "*.png", "*.jpg"),
    *("training_args.bin", "optimizer.pt"),
)


def fetch(url: str) -> HubFiles:
    match = _URL.fullmatch(url)
    if not match:
        raise UnreadableError(f"{url} is not of the form hf://OWNER/NAME[@REVISION][/PATH].")
    repository, inner = match["repository"], match["path"] or ""
    try:
        commit, names = _list_files(repository, match["revision"])
        paths = {
            name: Path(huggingface_hub.hf_hub_download(repository, name, revision=commit))
            for name in _choose(names, inner)
        }
        # Asked for a file by its branch, the cache learns the commit, for runs that are offline.
        for name in list(paths)[:1]:
            huggingface_hub.hf_hub_download(repository, name, revision=match["revision"])
    except errors.RevisionNotFoundError as error:
        raise UnreadableError(f"{repository} has no revision {match['revision']}.") from error
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise UnreadableError(
            f"Cannot get {url}: {str(error).strip().splitlines()[0]}\n"
            "Check its spelling. A private or gated model needs HF_TOKEN, or `hf auth login`."
        ) from error
    except Exception as error:  # Those of its HTTP client, which differs from release to release.
        raise UnreadableError(
            f"Cannot get {url}: {error}\nWith no network, HF_HUB_OFFLINE=1 uses what is cached."
        ) from error
    if not paths:
        raise UnreadableError(f"{url} holds no model. It has {', '.join(names[:20])}.")
    pinned = f"hf://{repository}@{commit}" + (f"/{inner}" if inner else "")
    top = PurePosixPath(repository.rpartition("/")[2])
    files = {str((top / n).relative_to((top / inner).parent)): path for n, path in paths.items()}
    return HubFiles(pinned, (top / inner).name, files)


def _list_files(repository: str, revision: str | None) -> tuple[str, list[str]]:
    if huggingface_hub.is_offline_mode():
        cached = huggingface_hub.snapshot_download(repository, revision=revision, allow_patterns=[])
        folder = Path(cached)
        files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        return folder.name, sorted(path.as_posix() for path in files)
    info = huggingface_hub.model_info(repository, revision=revision, timeout=60)
    return str(info.sha), sorted(file.rfilename for file in info.siblings or [])


def _choose(names: Sequence[str], inner: str) -> list[str]:
    if inner in names:  # With any data of its own, as in model.onnx_data.
        return [
            name for name in names if name == inner or name.startswith((f"{inner}_", f"{inner}."))
        ]
    prefix = f"{inner}/" if inner else ""
    below = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
    if "config.json" not in below or not any(n.endswith((".safetensors", ".bin")) for n in below):
        return [prefix + name for name in below if not name.endswith(".md") and name[0] != "."]

    def is_needless(name: str) -> bool:
        path = PurePosixPath(name)
        has_twin = any(
            fnmatchcase(other, str(path.with_name("model*.safetensors"))) for other in below
        )
        return any(fnmatchcase(name, pattern) for pattern in _NEEDLESS) or (
            has_twin and path.name.startswith("pytorch_model")
        )

    return [prefix + name for name in below if not is_needless(name)]
