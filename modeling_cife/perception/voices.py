"""Where a voice is in a sound, and the mix of its channels in which the most of it is heard."""

from functools import cache
from typing import Any

import av
import numpy as np
import torch

SAMPLE_RATE = 16_000
MAX_VOICE_SECONDS = 28
BLOCK_SECONDS = 30
CLEARER_BY_SECONDS = 2
QUIET_PEAK, MAX_GAIN = 0.25, 100

Span = tuple[float, float]


def find_voices(audio: np.ndarray) -> list[Span]:
    return [(span["start"] / SAMPLE_RATE, span["end"] / SAMPLE_RATE) for span in _voice_detector()(audio)]


class Mixer:
    """Makes 16 kHz mono of decoded frames, with silence wherever they leave a gap."""

    def __init__(self) -> None:
        self._mixed, self._length = [np.zeros(0, np.float32)], 0
        self._block: list[np.ndarray] = []
        self._block_start, self._kind, self._resampler = 0, ("", "", 0), av.AudioResampler()

    def offer(self, time: float, frame: av.AudioFrame) -> None:
        # A broadcast can change its channels or rate midway, and a resampler takes one kind of input.
        kind, gap = (frame.format.name, frame.layout.name, frame.sample_rate), round(time * SAMPLE_RATE) - self._length
        has_gap = gap > SAMPLE_RATE // 10
        if kind != self._kind or has_gap or self._length - self._block_start > BLOCK_SECONDS * SAMPLE_RATE:
            self._finish_block()
        if has_gap:
            self._mixed.append(np.zeros(gap, np.float32))
            self._length += gap
        if kind != self._kind:
            self._kind, self._resampler = kind, av.AudioResampler("flt", rate=SAMPLE_RATE)
        for resampled in self._resampler.resample(frame):
            self._block.append(resampled.to_ndarray().reshape(resampled.samples, -1))
            self._length += resampled.samples

    def finish(self) -> np.ndarray:
        self._finish_block()
        return np.concatenate(self._mixed)

    def _finish_block(self) -> None:
        if self._block:
            self._mixed.append(mix(np.concatenate(self._block).T))
        self._block, self._block_start = [], self._length


def mix(channels: np.ndarray) -> np.ndarray:
    """The channels (C, N) averaged, each turned so that it cancels no other. Or one alone, if it has more speech."""
    channels = np.nan_to_num(channels, posinf=0, neginf=0)
    products = channels @ channels.T
    energies = products.diagonal()
    mean = np.where(products[energies.argmax()] < 0, -1, 1).astype(np.float32) @ channels / len(channels)
    is_alike = (channels @ mean) ** 2 >= 0.98 * energies * (mean @ mean)
    mixes = [_audible(sound) for sound in (mean, *channels[~is_alike])]
    if len(mixes) == 1:
        return mixes[0]
    spoken = [sum(end - start for start, end in find_voices(sound)) for sound in mixes]
    return mixes[np.argmax([spoken[0] + CLEARER_BY_SECONDS, *spoken[1:]])]


def _audible(sound: np.ndarray) -> np.ndarray:
    return sound * np.float32(np.clip(QUIET_PEAK / max(float(np.abs(sound).max()), 1e-9), 1, MAX_GAIN))


@cache
def _voice_detector() -> Any:
    threads = torch.get_num_threads()
    import silero_vad  # Importing it sets torch to one thread for the whole process.

    torch.set_num_threads(threads)
    model = silero_vad.load_silero_vad(sequence=True)
    return lambda audio: silero_vad.get_speech_timestamps_sequence(
        audio, model, max_speech_duration_s=MAX_VOICE_SECONDS, min_silence_duration_ms=300, speech_pad_ms=300
    )
