"""Dubbed and spliced copies of real clips. The part that changes goes through perception again."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from PIL import Image, ImageOps

from modeling_cife.perception.media import SAMPLE_RATE, read_media
from modeling_cife.perception.observations import Clip
from modeling_cife.perception.perceiver import Perceiver
from modeling_cife.perception.speech import transcribe

FPS = 8
SIDE = 640


def dub(clip: Clip, donor: Path, perceiver: Perceiver) -> Clip:
    """The clip's footage under the donor's sound, cut to the clip's length."""
    audio = read_media(donor).audio[: round(clip.shots[-1].end * SAMPLE_RATE)]
    return replace(clip, speech=transcribe(audio, perceiver.recogniser, perceiver.device))


def splice(
    clip: Clip, video: Path, donor: Path, position: float, perceiver: Perceiver
) -> tuple[Clip, tuple[float, float]]:
    """Replace up to a third of the footage while the speech runs on. `position` is 0 at the start and 1 at the end."""
    frames = _frames(video)
    foreign = _frames(donor)[: len(frames) // 3]
    start = round(position * (len(frames) - len(foreign)))
    frames[start : start + len(foreign)] = [ImageOps.fit(frame, frames[0].size) for frame in foreign]
    with TemporaryDirectory() as folder:
        with av.open(path := Path(folder, "spliced.mp4"), "w") as container:
            stream = container.add_stream("libx264", rate=FPS, options={"preset": "veryfast"})
            stream.width, stream.height = frames[0].size
            for frame in [*map(av.VideoFrame.from_image, frames), None]:
                container.mux(stream.encode(frame))
        return replace(perceiver(path, skip=["speech"]), speech=clip.speech), (
            start / FPS,
            (start + len(foreign)) / FPS,
        )


def _frames(path: Path) -> list[Image.Image]:
    frames: list[Image.Image] = []
    with av.open(path) as container:
        for frame in container.decode(video=0):
            if frame.time >= len(frames) / FPS:
                half = min(1, SIDE / max(frame.width, frame.height)) / 2  # the encoder needs even sides
                frames.append(
                    frame.to_image(width=2 * round(frame.width * half), height=2 * round(frame.height * half))
                )
    return frames
