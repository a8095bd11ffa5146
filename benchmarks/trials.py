"""The posts that the comparison is fitted on and measured with."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tampering import dub, splice
from tqdm import tqdm

from modeling_cife import load_fakeve
from modeling_cife.labels import Reason
from modeling_cife.perception.observations import Clip
from modeling_cife.perception.perceiver import Perceiver
from modeling_cife.training.counterfactuals import packaged_posts

FAULT_OF = {
    "fitting": None,
    "twisted": Reason.CD,
    "swapped": Reason.UNRELATED,
    "dubbed": Reason.SV,
    "spliced": Reason.ST,
}
MIN_DONOR_WORDS = 12
CORPUS_POSTS = 100


@dataclass(frozen=True)
class Trial:
    """`group` is the set that it belongs to, and `name` the clip or row, by which cross-validation splits."""

    group: str
    name: str
    kind: str
    title: str
    clip: Clip
    span: tuple[float, float] | None = None


def clip_trials(folder: Path, perceiver: Perceiver) -> Iterator[Trial]:
    """Each clip under its three titles, dubbed, spliced, under further titles, and as the text that it yields."""
    entries = {entry["file"]: entry for entry in json.loads((folder / "clips.json").read_bytes())}
    more = json.loads(Path(__file__).with_name("more_titles.json").read_bytes())["titles"]
    clips = {name: perceiver(folder / name) for name in tqdm(entries, desc="Perceiving")}
    rng = random.Random(0)
    for name, entry in tqdm(entries.items(), desc="Tampering"):
        clip, others = clips[name], [other for other in entries if other != name]
        for kind in ("fitting", "twisted", "swapped"):
            yield Trial("clips", name, kind, entry[kind], clip)
            yield Trial("as text", name, kind, entry[kind], Clip.from_text(clip.transcript, clip.description))
        voice = rng.choice([other for other in others if len(clips[other].transcript.split()) >= MIN_DONOR_WORDS])
        yield Trial("clips", name, "dubbed", entry["fitting"], dub(clip, folder / voice, perceiver))
        donor, position = rng.choice(others), rng.choice([0.3, 0.5, 0.7, 1.0])
        yield Trial(
            "clips",
            name,
            "spliced",
            entry["fitting"],
            *splice(clip, folder / name, folder / donor, position, perceiver),
        )
        swapped = [entries[other]["fitting"] for other in rng.sample(others, 2)]
        for kind, titles in {**more.get(name, {}), "swapped": swapped}.items():
            yield from (Trial("more titles", name, kind, title, clip) for title in titles)


def written_trials() -> Iterator[Trial]:
    """The package's model-written posts, as text."""
    posts, rng = packaged_posts(), random.Random(0)
    for index, post in enumerate(posts):
        clip = Clip.from_text(post.clip.transcript, post.clip.description)
        other = rng.choice([other for other in posts if other is not post and other.clip.speech])
        yield Trial("written", str(index), "fitting", post.title, clip)
        yield Trial("written", str(index), "twisted", post.twisted or "", clip)
        if index % 4 == 0:
            yield Trial("written", str(index), "swapped", other.title, clip)
        if index % 4 == 1:
            dubbed = replace(clip, speech=Clip.from_text(other.clip.transcript).speech)
            yield Trial("written", str(index), "dubbed", post.title, dubbed)


def transcript_trials(folder: Path, split: str) -> Iterator[Trial]:
    """Real titles of real news with their transcripts alone, and the same with the titles swapped."""
    rng = random.Random(0)
    rows = [row for row in load_fakeve(folder)[split] if row["aspect"] is None and row["transcript"]]
    for index, row in enumerate(rng.sample(rows, min(len(rows), CORPUS_POSTS))):
        clip = Clip.from_text(row["transcript"])
        yield Trial(f"transcripts, {split}", row["video_id"], "fitting", row["title"], clip)
        if index % 2:
            other = rng.choice([other for other in rows if other["subject"] != row["subject"]])
            yield Trial(f"transcripts, {split}", row["video_id"], "swapped", other["title"], clip)
