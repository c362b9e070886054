"""Sound, as this environment's soundfile reads it."""

from importlib.util import find_spec
from typing import Any, Callable, Dict, List, Sequence, Tuple

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk.signatures import InputError

# One channel of samples, and their rate.
Clip = Tuple[Any, int]


def read(paths: Sequence[str], entry: Dict[str, Any], by_host: Any) -> List[Clip]:
    """`by_host` is the host's batch of the same clips."""
    if not find_spec("soundfile"):
        scope.leave_out("decoding the clips: there is no soundfile, so crossload decoded them")
        sizes = zip(by_host, entry["lengths"], entry["rates"])
        return [(samples[:length], rate) for samples, length, rate in sizes]
    import soundfile

    decoded = [soundfile.read(path, dtype="float32", always_2d=True) for path in paths]
    return [(samples.mean(axis=1), rate) for samples, rate in decoded]


def process(clips: List[Clip], processor: Callable[[Callable[[int], List[Any]]], Any]) -> Any:
    return processor(lambda rate: [_resample(samples, own, rate) for samples, own in clips])


def as_batch(clips: List[Clip]) -> Any:
    """For a model with no processor. Silence fills up the shorter ones."""
    if len({rate for _, rate in clips}) > 1:
        raise InputError("the clips differ in their sample rate, and the model records none.")
    longest = max(len(samples) for samples, _ in clips)
    return np.stack([np.pad(s, (0, longest - len(s)), "constant") for s, _ in clips])


def _resample(samples: Any, own: int, rate: int) -> Any:
    if own == rate:
        return samples
    scope.leave_out(f"the service's own resampling: crossload brought the clips to {rate} Hz")
    count = max(1, round(len(samples) * rate / own))
    spectrum = np.fft.rfft(samples.astype("float64"))
    return (np.fft.irfft(spectrum, count) * count / len(samples)).astype("float32")
