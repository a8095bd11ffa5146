"""Frames and sound from a media file.

PyAV bundles FFmpeg, so nothing has to be installed. Headers often lie about duration and frame count, so the file is
streamed and times come from the decoded frames.
"""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import numpy as np

from ..errors import InputError
from .frames import Frame, FrameSampler
from .observations import Damage

SAMPLE_RATE = 16_000
MAX_SECONDS = 2 * 60 * 60
MAX_PIXELS = 8192 * 4320
MAX_BYTES = 20 * 1024**3
MISSING_SECONDS = 0.5
TAIL_SECONDS = 1
# Playlists and concat scripts are left out on purpose: they make FFmpeg open other files and addresses.
FORMATS = "mov,matroska,avi,flv,mpegts,mpeg,asf,ogg,gif,h264,hevc,m4v,mpegvideo,ivf,mxf,dv,mp3,wav,flac,aac,amr"
# These state no length. FFmpeg measures it from their last timestamps, so it shrinks with a cut.
MEASURED_FROM_TAIL = ("mpegts", "mpeg", "ogg")
SYNC_BYTE = 0x47
# For plain, timestamped and error-corrected transport packets: their size, and the bytes from the sync byte on.
TRANSPORT_PACKETS = ((188, 188), (192, 188), (204, 204))
PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"[playlist]", b"<MPD")
# Decoders round sizes up, so theirs is a looser limit. It keeps them from making room for a huge frame.
DECODER_LIMIT = {"max_pixels": str(2 * MAX_PIXELS)}


@dataclass(frozen=True)
class Media:
    """Times count from the first frame. Shot `i` runs from `cuts[i]` to `cuts[i + 1]`."""

    frames: list[Frame]
    cuts: list[float]
    audio: np.ndarray
    audio_start: float
    damage: list[Damage]


def read_media(path: str | os.PathLike[str], max_frames: int = 55) -> Media:
    """Read up to `max_frames` frames, spread over the time and the shots, and 16 kHz mono sound."""
    sampler, picture, sound = FrameSampler(max_frames), _Track("picture", path), _Track("sound", path)
    with _open(path) as container:
        declared = (container.duration or 0) / av.time_base
        for stream in _footage(container)[:1]:
            for time, frame in picture.decode(container, stream):
                _check_size(path, frame)
                sampler.offer(time - picture.start, frame, float(stream.sample_aspect_ratio or 1))
    with _open(path) as container:
        audio = _mono(sound.decode(container, container.streams.audio[0]) if container.streams.audio else ())
    if not sampler.frames and not audio.size:
        raise InputError(f"{path}: no picture or sound could be decoded")
    origin, tracks = picture.start if sampler.frames else sound.start, (picture, sound)
    last = max(tracks, key=lambda track: track.end)
    last.declared_end = last.declared_end or declared  # some containers state only the length of the whole
    return Media(
        sampler.frames,
        [*sampler.cuts, picture.end - origin] if sampler.frames else [],
        audio,
        sound.start - origin if audio.size else 0.0,
        [damage for track in tracks for damage in track.damage(origin)],
    )


def check_media(path: str | os.PathLike[str]) -> None:
    """Raise an `InputError` if the file does not even open."""
    with _open(path):
        pass


@dataclass
class _Track:
    """Decodes one stream, and notes how far it got. Times are on the file's own clock."""

    part: str
    path: str | os.PathLike[str]
    start: float = 0.0
    end: float = 0.0
    declared_end: float = 0.0
    frames: int = 0
    failures: list[float] = field(default_factory=list)

    def decode(self, container: Any, stream: Any) -> Iterator[tuple[float, Any]]:
        """Every frame that decodes, with its time. One bad packet, or a cut-off tail, does not lose the rest."""
        if stream.duration:
            self.declared_end = float(((stream.start_time or 0) + stream.duration) * stream.time_base)
        if stream.codec_context is None:
            self.failures += [0.0, self.declared_end]
            return
        if stream.type == "video":
            stream.codec_context.options = DECODER_LIMIT | {"skip_loop_filter": "noref"}
            # Decoding frames in parallel loses the errors of the last few, and then only a stated length shows a cut.
            states_length = container.duration and container.format.name not in MEASURED_FROM_TAIL
            stream.thread_type = "AUTO" if states_length else "SLICE"
        for frame in self._frames(container, stream):
            time = self.end if frame.time is None else frame.time
            self.start, self.frames = self.start if self.frames else time, self.frames + 1
            self.end = max(self.end if self.frames > 1 else time, time + _seconds(frame, stream))
            _check_length(self.path, time - self.start)
            yield time, frame
        # A decoder reads zeros past the end of a frame, and one time in five they pass for its rest.
        if stream.type == "video" and container.format.name == "mpegts" and _ends_inside_packet(self.path):
            self.failures.append(self.end)

    def damage(self, origin: float) -> list[Damage]:
        reached = max(0.0, self.end - origin) if self.frames else 0.0
        is_cut_off = self.declared_end - origin - reached > MISSING_SECONDS + reached / 100
        # Where no length is stated, a cut shows only as a broken last frame.
        is_cut_off |= self.part == "picture" and max(self.failures, default=-math.inf) > self.end - TAIL_SECONDS
        found = [Damage(self.part, reached, max(reached, self.declared_end - origin), True)] * is_cut_off
        times = [max(0.0, time - origin) for time in self.failures if not is_cut_off or time < self.end - TAIL_SECONDS]
        # One packet of sound is a fortieth of a second, and tags are often taken for one.
        if len(times) > (self.part == "sound"):
            found.insert(0, Damage(self.part, min(times), max(times), False))
        return found

    def _frames(self, container: Any, stream: Any) -> Iterator[Any]:
        try:
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    frames = None
                if frames is None or packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                    self.failures.append(self.end if packet.pts is None else float(packet.pts * stream.time_base))
                yield from frames or ()
        except av.FFmpegError:
            self.failures += [self.end] * 2


def _ends_inside_packet(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - 1024))
        tail = file.read()
    return not any(set(tail[-last::-size]) == {SYNC_BYTE} for size, last in TRANSPORT_PACKETS)


def _seconds(frame: Any, stream: Any) -> float:
    if stream.type == "audio":
        return frame.samples / frame.sample_rate
    return float(frame.duration * stream.time_base if frame.time is not None else 1 / (stream.guessed_rate or 25))


@contextmanager
def _open(path: str | os.PathLike[str]) -> Iterator[Any]:
    file = Path(path)
    try:
        if not file.is_file():
            raise InputError(f"{path}: {'not a file' if file.exists() else 'no such file'}")
        if not (size := file.stat().st_size):
            raise InputError(f"{path}: the file is empty")
        if size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 1024**3} GB")
        options = {"format_whitelist": FORMATS, **DECODER_LIMIT}
        container = av.open(f"file:{file}", options=options, metadata_errors="ignore")
        if any(stream.codec_context and not stream.width for stream in _footage(container)):
            # The decoder forgets a size that is over its limit, so the headers are read alone.
            headers = {"format_whitelist": FORMATS, "skip_frame": "all"}
            with av.open(f"file:{file}", options=headers, metadata_errors="ignore") as unread:
                _check_size(path, _footage(unread)[0].codec_context)
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a readable video or audio file ({_cause(file)})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    with container:
        for stream in _footage(container):
            _check_size(path, stream.codec_context)
        _check_length(path, (container.duration or 0) / av.time_base)
        yield container


def _cause(file: Path) -> str:
    with file.open("rb") as stream:
        top = stream.read(200)
    if any(mark in top for mark in PLAYLISTS):
        return "it is a playlist, which points to other files"
    return "it is cut off or damaged" if top[4:8] == b"ftyp" else "it is damaged, or of another kind"


def _footage(container: Any) -> list[Any]:
    """Cover art is not footage."""
    return [stream for stream in container.streams.video if not stream.disposition & av.stream.Disposition.attached_pic]


def _check_size(path: str | os.PathLike[str], picture: Any) -> None:
    if picture and picture.width * picture.height > MAX_PIXELS:
        raise InputError(f"{path}: the picture is larger than the limit of 8192 x 4320 pixels")


def _check_length(path: str | os.PathLike[str], seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise InputError(f"{path}: longer than the limit of {MAX_SECONDS // 3600} hours")


def _mono(frames: Iterable[tuple[float, Any]]) -> np.ndarray:
    """With silence wherever the sound has a gap."""
    start, chunks, length = None, [np.zeros(0, np.float32)], 0
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
    for time, frame in frames:
        start = time if start is None else start
        if (gap := round((time - start) * SAMPLE_RATE) - length) > SAMPLE_RATE // 10:
            chunks.append(np.zeros(gap, np.float32))
            length += gap
        # A broadcast can change its channels or rate midway, and a resampler takes one kind of input.
        kind = frame.format.name, frame.layout.name, frame.sample_rate
        if kind not in resamplers:
            resamplers[kind] = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        for resampled in resamplers[kind].resample(frame):
            chunks.append(resampled.to_ndarray()[0])
            length += resampled.samples
    return np.concatenate(chunks)
