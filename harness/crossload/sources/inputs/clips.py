"""Checks clips of sound, and makes the host's batch of them."""

from pathlib import Path

import numpy as np

from crossload.core.sources import MAX_INPUT_BYTES
from crossload.core.tensors import Array
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path


def read_clips(files: list[Path]) -> tuple[Array, dict[str, list[int]]]:
    """Give the batch, with one channel for each clip, and their `lengths` and `rates`."""
    import soundfile  # Slow to import.

    clips: list[Array] = []
    rates: list[int] = []
    for file in files:
        try:
            with soundfile.SoundFile(file) as sound:
                if 4 * max(len(files), sound.channels) * sound.frames > MAX_INPUT_BYTES:
                    raise UnreadableError(
                        f"{display_path(file)} makes a batch of over the limit of "
                        f"{MAX_INPUT_BYTES >> 30} GiB. A few short clips are enough."
                    )
                clips.append(sound.read(dtype="float32", always_2d=True).mean(axis=1))
                rates.append(sound.samplerate)
        except soundfile.LibsndfileError as error:
            raise UnreadableError(
                f"Cannot read {display_path(file)} as WAV or FLAC: {error.error_string}"
            ) from error
        if not clips[-1].size:
            raise UnreadableError(f"{display_path(file)} holds no sound.")
    lengths = list(map(len, clips))
    batch = np.stack([np.pad(clip, (0, max(lengths) - len(clip))) for clip in clips])
    return batch, {"lengths": lengths, "rates": rates}
