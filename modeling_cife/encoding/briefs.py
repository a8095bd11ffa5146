"""The findings as the decoder reads them, and the options by which the model chooses among all that are laid out."""

import re
from collections.abc import Iterator

from ..core.labels import Part, Point, Segment
from ..core.text import plain
from ..evidence.case import Brief, Case, citation, quotable
from ..evidence.claims import MAX_WORDS
from ..perception.observations import Observation
from .wording import wordings

INSTEAD_TOKENS = 10
MAX_QUOTE_TOKENS = 96
HEADINGS = {
    Part.WRONG: "\nWrong:",
    Part.INSTEAD: "\nInstead:",
    Part.REST: "\nThe rest matches.",
    Part.HOLDS: "\nHolds:",
    Part.UNCONFIRMED: "\nUnconfirmed:",
}
LEAD_IN = re.compile(r"^(?:At \d+:\d\d|The supplied)(?: [a-z]+)+", re.MULTILINE)

# Runs of texts, each with its option. A run is tokenized as one, in its segment, and cut to `MAX_QUOTE_TOKENS`.
Piece = tuple[Segment, list[tuple[str, int]]]


def option(part: Part, index: int) -> int:
    """A token's `choice_ids`. With 0 it always stays."""
    return 1 + part + len(Part) * index


def word_option(part: Part, claim: int, word: int) -> int:
    return option(part, claim * MAX_WORDS + word)


def given_brief(brief: Brief, evidence: list[Observation]) -> Iterator[Piece]:
    """That of a training example, as the model would have chosen it from `every_brief`."""
    yield _markup(_finding(brief.point))
    for part, heading in HEADINGS.items():
        if text := brief.parts.get(part):
            yield _markup(heading)
            if part != Part.REST:
                yield Segment.MARKUP if part == Part.INSTEAD else Segment.TITLE, [(f" {text}", 0)]
    for seen in evidence[:1]:
        yield from _cited(seen, 0)


def every_brief(case: Case) -> Iterator[Piece]:
    yield from (_markup(_finding(point), option(Part.POINT, point)) for point in Point)
    for part, heading in HEADINGS.items():
        yield _markup(heading, option(Part.HEADING, part))
        if part == Part.INSTEAD:  # the model writes over these
            yield from (_markup(":", option(part, place)) for place in range(INSTEAD_TOKENS))
        for claim, question in enumerate(case.questions if part not in (Part.INSTEAD, Part.REST) else ()):
            words = question.claim.words
            ends = [*(word.start for word in words[1:]), words[-1].end]
            texts = (
                " " * (not word.is_joined) + plain(case.title[word.start : end])
                for word, end in zip(words, ends, strict=True)
            )
            yield Segment.TITLE, [(text, word_option(part, claim, place)) for place, text in enumerate(texts)]
    for place, seen in enumerate(case.passages):
        yield from _cited(seen, option(Part.CITATION, place))


def wordings_of(text: str, claim: str, passage: str) -> list[str]:
    """The ways to tell the brief in a decoder's input `text`. There are none without one, or for a correction."""
    point = next((point for point in Point if f"{_finding(point)}\n" in f"{text}\n"), Point.CORRECTION)
    if point == Point.CORRECTION:
        return []
    found = {part: re.search(f"{re.escape(heading)} ?(.*)", text) for part, heading in HEADINGS.items()}
    parts = {part: match[1] for part, match in found.items() if match}
    return wordings(point, parts, claim, "".join(LEAD_IN.findall(text)[-1:]), passage)


def quoted(seen: Observation) -> str:
    """What stands between a passage's quotation marks. A translation has a pair of its own."""
    return '" or, in English, "'.join(quotable(text) for text in (seen.text, seen.english) if text)


def _finding(point: Point) -> str:
    return f"\nFinding: {point.name.lower().replace('_', ' ')}"


def _cited(seen: Observation, choice: int) -> Iterator[Piece]:
    lead_in, is_quoted = citation(seen)
    yield _markup(f'\n{lead_in}: "' if is_quoted else f"\n{lead_in}", choice)
    if is_quoted:
        yield from ((Segment[seen.source.upper()], [(quoted(seen), choice)]), _markup('"', choice))


def _markup(text: str, choice: int = 0) -> Piece:
    return Segment.MARKUP, [(text, choice)]
