"""The posts that the judge is measured on: the public sets, and tampered copies of their videos."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tampering import burn, dub, splice
from tqdm import tqdm

from modeling_cife.data.sources import Record, read_sources
from modeling_cife.perception.perceiver import Perceiver

MIN_DONOR_WORDS = 12


@dataclass(frozen=True)
class Trial(Record):
    """`span` is where a splice lies."""

    span: tuple[float, float] | None = None

    @property
    def post(self) -> dict[str, str | None]:
        return {"title": self.title, "video": self.video and str(self.video), "transcript": self.transcript}


def all_trials(data: Path, copies: Path, perceiver: Perceiver) -> list[Trial]:
    """All that was not trained on. Tampered videos are written to `copies`, unless they are there."""
    records = [Trial(**vars(record)) for record in read_sources(data) if record.split != "train"]
    copies.mkdir(parents=True, exist_ok=True)
    return [*records, *tampered(records, copies, perceiver), *burnt(records, copies)]


def tampered(records: list[Trial], copies: Path, perceiver: Perceiver) -> Iterator[Trial]:
    """Each clip under its fitting title, dubbed and spliced with others."""
    clips, rng = [trial for trial in records if (trial.source, trial.kind) == ("clips", "honest")], random.Random(0)
    words = {clip.name: len(perceiver(clip.video).transcript.split()) for clip in tqdm(clips, desc="Perceiving")}
    for clip in tqdm(clips, desc="Tampering"):
        others = [other for other in clips if other is not clip]
        voice = rng.choice([other for other in others if words[other.name] >= MIN_DONOR_WORDS])
        donor, position = rng.choice(others), rng.choice([0.3, 0.5, 0.7, 1.0])
        dubbed, spliced = (copies / f"{kind}-{clip.video.stem}.mp4" for kind in ("dubbed", "spliced"))
        if not (span := spliced.with_suffix(".txt")).exists():
            dub(clip.video, voice.video, dubbed)
            span.write_text(" ".join(map(str, splice(clip.video, donor.video, position, spliced))))
        yield replace(clip, kind="dubbed", video=dubbed)
        yield replace(clip, kind="spliced", video=spliced, span=tuple(map(float, span.read_text().split())))


def burnt(records: list[Trial], copies: Path) -> Iterator[Trial]:
    """Each post with an added clause, which is also written over its picture."""
    added = {trial.name: trial for trial in records[::-1] if (trial.source, trial.kind) == ("posts", "not_found")}
    for name, trial in tqdm(sorted(added.items()), desc="Burning"):
        if not (copy := copies / f"burnt-{name}").exists():
            burn(trial.video, trial.title, part := copy.with_name("part.mp4"))
            part.rename(copy)
        yield replace(trial, kind="burnt", video=copy)
