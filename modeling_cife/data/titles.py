"""A title over a clip, with what is known of it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from rapidfuzz import fuzz

from ..core.labels import Finding
from ..core.text import plain
from ..evidence.claims import Span
from ..perception.observations import Clip, Observation
from .sources import MARKED, Record, read_posts, split_of

HOLDS = {Finding.SUPPORTED, Finding.OPEN, Finding.NO_CLAIM}
# The findings that count as right for each kind of title. Absence is never conflict, and most labels do not tell which.
KINDS = {
    **{finding.name.lower(): {finding} for finding in Finding},
    "fitting": HOLDS,
    "honest": {*HOLDS, Finding.NOT_FOUND},
    "unheard_swap": {Finding.OPEN, Finding.NOT_FOUND},
    "unconfirmed": {Finding.NOT_FOUND},
    "unsupported": {Finding.NOT_FOUND, Finding.CONTRADICTED},
    "unsupported_name": {Finding.OPEN, Finding.NOT_FOUND, Finding.CONTRADICTED},
    "false": {Finding.NOT_FOUND, Finding.CONTRADICTED, Finding.UNRELATED},
}
HONEST_KINDS = ("supported", "open", "fitting", "honest")
WRITTEN = "written"
SOURCES = {"S": "speech", "T": "screen", "C": "footage"}


@dataclass(frozen=True)
class Titled:
    """
    Args:
        kind: A key of `KINDS`, or `dubbed` or `spliced` for an honest title over a clip that was tampered with.
        wrong: The spans of the wrong or missing words, if they are known.
        deciding: The passage that shows it, if that is known.
        right: The words that would correct the wrong ones, as `with_right_words` finds them.
    """

    title: str
    clip: Clip
    kind: str = "honest"
    wrong: tuple[Span, ...] | None = None
    deciding: Observation | None = None
    source: str = "own"
    right: str | None = None


@cache
def written_titles(split: str) -> list[Titled]:
    """The package's invented posts, in the style of Whisper and the captioner, under model-labelled titles."""
    posts = read_posts(Path(__file__).with_name("written_posts.txt"))
    return [title for post in posts if split_of(post, 18, 2) == split for title in titles_of(post)]


def titles_of(post: str) -> Iterator[Titled]:
    """A written post has a line for each passage, and then one for each title: its kind, its passage and its words."""
    lines = [line.split(": ", 1) for line in post.splitlines()]
    seen = [Observation(SOURCES[head], plain(text)) for head, text in lines if head in SOURCES]  # type: ignore[arg-type]
    clip = Clip(**{source: [o for o in seen if o.source == source] for source in SOURCES.values()})  # type: ignore[arg-type]
    for head, text in lines[len(seen) :]:
        kind, number = head.split()
        deciding = seen[int(number) - 1] if int(number) else None
        yield Titled(MARKED.sub(r"\1", text), clip, kind, marked_spans(text) or None, deciding, WRITTEN)


def marked_spans(text: str) -> tuple[Span, ...]:
    """Those of the words in double brackets, once the brackets are taken out."""
    marks = enumerate(MARKED.finditer(text))
    return tuple((mark.start() - 4 * index, mark.end() - 4 * (index + 1)) for index, mark in marks)


def from_records(records: Iterable[Record], perceive: Callable[[Path], Clip]) -> Iterator[Titled]:
    perceive = cache(perceive)
    for record in records:
        clip = perceive(record.video) if record.video else Clip.from_text(plain(record.transcript or ""))
        is_edit = record.original and record.kind not in ("supported", "fitting", "honest", "unheard_swap")
        wrong = changed_spans(record.original or "", record.title) if is_edit else None
        evidence = plain(record.evidence or "")
        deciding = max(clip.speech, key=lambda seen: fuzz.ratio(seen.text, evidence)) if evidence else None
        kind = "fitting" if record.video and record.kind == "honest" else record.kind
        yield Titled(record.title, clip, kind, wrong or None, deciding, record.source)


def changed_spans(original: str, title: str) -> tuple[Span, ...]:
    """The words of the title that the original lacks. Where words were only taken out, the one after them."""
    words = list(re.finditer(r"\w+", title))
    matcher = SequenceMatcher(None, re.findall(r"\w+", original.lower()), [w[0].lower() for w in words], False)
    edits = [(first, last) for tag, _, _, first, last in matcher.get_opcodes() if tag != "equal"]
    places = [(first, last) for first, last in edits if first < last] or [(first, first + 1) for first, _ in edits]
    return tuple((words[first].start(), words[last - 1].end()) for first, last in places if last <= len(words))
