"""Frames and sound from a media file.

PyAV bundles FFmpeg, so nothing has to be installed. Headers often lie about duration and frame count, so the file is
streamed and times come from the decoded frames.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageOps

from ..errors import InputError

SAMPLE_RATE = 16_000
MAX_SECONDS = 2 * 60 * 60
MAX_PIXELS = 8192 * 4320
FRAME_SIDE = 960
SECONDS_BETWEEN_FRAMES = 0.25
CUT_DISTANCE = 0.1
# Playlists and concat scripts are left out on purpose: they make FFmpeg open other files and addresses.
FORMATS = "mov,matroska,avi,flv,mpegts,mpeg,asf,ogg,gif,h264,hevc,m4v,mpegvideo,ivf,mxf,dv,mp3,wav,flac,aac,amr"


@dataclass(frozen=True)
class Frame:
    """An upright picture, at most `FRAME_SIDE` pixels long. `size` is its width and height before shrinking."""

    time: float
    image: Image.Image
    size: tuple[int, int]
    shot: int


@dataclass(frozen=True)
class Media:
    """Times count from the first frame. Shot `i` runs from `cuts[i]` to `cuts[i + 1]`."""

    frames: list[Frame]
    cuts: list[float]
    audio: np.ndarray
    audio_start: float


def read_media(path: str | os.PathLike[str], max_frames: int = 55) -> Media:
    """Read up to `max_frames` frames, spread over the time and the shots, and 16 kHz mono sound."""
    sampler = FrameSampler(max_frames)
    origin = None
    with _open(path) as container:
        for time, frame, aspect in _pictures(container):
            origin = time if origin is None else origin
            _check_length(path, time - origin)
            sampler.offer(time - origin, frame, aspect)
    with _open(path) as container:
        audio, audio_start = _sound(container, origin, path)
    if not sampler.frames and not audio.size:
        raise InputError(f"{path}: no picture or sound could be decoded")
    return Media(sampler.frames, [*sampler.cuts, sampler.end] if sampler.frames else [], audio, audio_start)


def check_media(path: str | os.PathLike[str]) -> None:
    """Raise an `InputError` if the file does not even open."""
    with _open(path):
        pass


class FrameSampler:
    """Finds cuts in a stream of unknown length, and keeps a bounded, evenly spread choice of its frames."""

    def __init__(self, max_frames: int) -> None:
        self.max_frames = max_frames
        self.frames: list[Frame] = []
        self.cuts: list[float] = []
        self.end = 0.0
        self._last: tuple[float, np.ndarray] | None = None
        self._motion = 0.0

    def offer(self, time: float, frame: av.VideoFrame, aspect: float = 1.0) -> None:
        self.end = max(self.end, time + float((frame.duration or 0) * (frame.time_base or 0)))
        if self._last and time - self._last[0] < SECONDS_BETWEEN_FRAMES:
            return
        image, size = _upright(frame, aspect)
        small = thumbnail(image)
        change = float(np.abs(small - self._last[1]).mean()) if self._last else 1.0
        # A fast pan changes every frame, so a cut must also stand out from the motion before it.
        is_cut = change > max(CUT_DISTANCE, 1.5 * self._motion)
        self._motion = min(change, CUT_DISTANCE * 1.5) if self._last else 0.0
        self._last = time, small
        if is_cut:
            self.cuts.append(time)
        self.frames.append(Frame(time, image, size, len(self.cuts) - 1))
        if len(self.frames) > self.max_frames:
            del self.frames[min(range(1, len(self.frames) - 1), key=self._worth, default=-1)]

    def _worth(self, index: int) -> float:
        """The gap that dropping a frame would leave. The only frame of a shot counts for more."""
        before, frame, after = self.frames[index - 1 : index + 2]
        return (after.time - before.time) * (1 if frame.shot in (before.shot, after.shot) else 3)


def thumbnail(image: Image.Image) -> np.ndarray:
    return np.asarray(image.resize((16, 16), Image.Resampling.BOX), dtype=np.float32) / 255


@contextmanager
def _open(path: str | os.PathLike[str]) -> Iterator[Any]:
    file = Path(path)
    try:
        if not file.is_file():
            raise InputError(f"{path}: {'not a file' if file.exists() else 'no such file'}")
        if not file.stat().st_size:
            raise InputError(f"{path}: the file is empty")
        container = av.open(f"file:{file}", options={"format_whitelist": FORMATS}, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a readable video or audio file ({error.strerror})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    with container:
        if any(s.codec_context and s.width * s.height > MAX_PIXELS for s in container.streams.video):
            raise InputError(f"{path}: the picture is larger than the limit of 8192 x 4320 pixels")
        _check_length(path, (container.duration or 0) / av.time_base)
        yield container


def _check_length(path: str | os.PathLike[str], seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise InputError(f"{path}: longer than the limit of {MAX_SECONDS // 3600} hours")


def _decode(container: Any, stream: Any) -> Iterator[Any]:
    """Every frame that decodes. One bad packet, or a cut-off tail, does not lose the rest."""
    try:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                continue
    except av.FFmpegError:
        return


def _pictures(container: Any) -> Iterable[tuple[float, av.VideoFrame, float]]:
    """Each frame with its time and its pixels' aspect ratio. Cover art is not footage."""
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    for stream in streams[:1]:
        for index, frame in enumerate(_decode(container, stream)):
            time = frame.time if frame.time is not None else index / float(stream.guessed_rate or 25)
            yield time, frame, float(stream.sample_aspect_ratio or 1)


def _upright(frame: av.VideoFrame, aspect: float) -> tuple[Image.Image, tuple[int, int]]:
    width, height = round(frame.width * aspect), frame.height
    scale = min(1.0, FRAME_SIDE / max(width, height))
    image = frame.to_image(width=max(1, round(width * scale)), height=max(1, round(height * scale)))
    if (display := frame.side_data.get("DISPLAYMATRIX")) is not None:
        a, b, _, c, d = np.frombuffer(bytes(display), dtype=np.int32)[:5].tolist()
        if abs(b) > abs(a):
            image, width, height, a, d = image.transpose(Image.Transpose.TRANSPOSE), height, width, c, b
        image = ImageOps.mirror(image) if a < 0 else image
        image = ImageOps.flip(image) if d < 0 else image
    return image, (width, height)


def _sound(container: Any, origin: float | None, path: str | os.PathLike[str]) -> tuple[np.ndarray, float]:
    """The first audio stream, with silence wherever it has a gap, and when it starts on the picture's clock."""
    start = None
    chunks, length = [np.zeros(0, np.float32)], 0
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
    for stream in container.streams.audio[:1]:
        for frame in _decode(container, stream):
            if frame.time is not None:
                origin = frame.time if origin is None else origin
                _check_length(path, frame.time - origin)
                start = frame.time - origin if start is None else start
                if (gap := round((frame.time - origin - start) * SAMPLE_RATE) - length) > SAMPLE_RATE // 10:
                    chunks.append(np.zeros(gap, np.float32))
                    length += gap
            # A broadcast can change its channels or rate midway, and a resampler takes one kind of input.
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            if kind not in resamplers:
                resamplers[kind] = av.AudioResampler("flt", "mono", SAMPLE_RATE)
            for resampled in resamplers[kind].resample(frame):
                chunks.append(resampled.to_ndarray()[0])
                length += resampled.samples
    return np.concatenate(chunks), start or 0.0
