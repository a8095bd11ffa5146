"""Copies of real clips that are dubbed, spliced, or have a title burnt into the picture."""

import textwrap
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from modeling_cife.perception.media import read_media
from modeling_cife.perception.voices import SAMPLE_RATE

FPS = 8
SIDE = 640
BURNT_SIDE = 960
LETTERS_IN_A_LINE = 34


def dub(video: Path, donor: Path, copy: Path) -> None:
    """The footage under the donor's sound."""
    _write(copy, _frames(video), donor)


def splice(video: Path, donor: Path, position: float, copy: Path) -> tuple[float, float]:
    """Replace up to a third of the footage while the speech runs on. `position` is 0 at the start and 1 at the end."""
    frames = _frames(video)
    foreign = _frames(donor)[: len(frames) // 3]
    start = round(position * (len(frames) - len(foreign)))
    frames[start : start + len(foreign)] = [ImageOps.fit(frame, frames[0].size) for frame in foreign]
    _write(copy, frames, video)
    return start / FPS, (start + len(foreign)) / FPS


def burn(video: Path, title: str, copy: Path) -> None:
    """White on black near the top, as posters do. The font has no emoji."""
    text = textwrap.fill(title.encode("ascii", "ignore").decode(), LETTERS_IN_A_LINE)
    frames = _frames(video, BURNT_SIDE)
    for frame in frames:
        draw, place = ImageDraw.Draw(frame), (frame.width // 2, frame.height // 12)
        style = {"font_size": min(frame.size) // 20, "anchor": "ma", "align": "center"}
        left, top, right, bottom = draw.textbbox(place, text, **style)
        draw.rectangle((left - 8, top - 8, right + 8, bottom + 8), "black")
        draw.text(place, text, "white", **style)
    _write(copy, frames, video)


def _frames(path: Path, side: int = SIDE) -> list[Image.Image]:
    frames: list[Image.Image] = []
    with av.open(path) as container:
        for frame in container.decode(video=0):
            if frame.time >= len(frames) / FPS:
                half = min(1, side / max(frame.width, frame.height)) / 2  # the encoder needs even sides
                frames.append(
                    frame.to_image(width=2 * round(frame.width * half), height=2 * round(frame.height * half))
                )
    return frames


def _write(path: Path, frames: list[Image.Image], sound_of: Path) -> None:
    audio = read_media(sound_of).audio[: len(frames) * SAMPLE_RATE // FPS]
    with av.open(path, "w") as container:
        picture = container.add_stream("libx264", rate=FPS, options={"preset": "veryfast"})
        picture.width, picture.height = frames[0].size
        sound = container.add_stream("aac", rate=SAMPLE_RATE, layout="mono")
        for frame in [*map(av.VideoFrame.from_image, frames), None]:
            container.mux(picture.encode(frame))
        samples = av.AudioFrame.from_ndarray(np.append(audio, np.float32(0))[None], "flt", "mono")
        samples.sample_rate, samples.pts = SAMPLE_RATE, 0
        container.mux([*sound.encode(samples), *sound.encode()])
