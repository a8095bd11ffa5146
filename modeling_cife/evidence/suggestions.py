"""The least change that makes a title fit. Only the judge can say whether one does."""

import re
from collections.abc import Iterator
from itertools import combinations, groupby, islice

from ..core.labels import Verdict
from ..core.languages import ENGLISH
from .case import Case
from .charges import Judge
from .claims import NOT_A_WORD, Span, Word, bare_span
from .edges import Edge, edge_odds
from .findings import Answer

# A few words are worth a suggestion if they put the title right.
MIN_KEPT_WORDS, MIN_CORRECTED_WORDS = 5, 3
CUTS_TRIED, CORRECTED_CUTS_TRIED = 2, 3
MAX_STRETCHES = 64
CLEAN_CUT_ABOVE = 1.5  # log-odds. The heads were fitted on even classes, and most cuts leave a stump
JOINTS = ",;:\u2013\u2014-\u060c\u061b\uff0c\uff1a\uff1b"
FULL_STOPS = ".!?\u0964\u3002"


def suggest(
    case: Case, answers: list[Answer], wrong: tuple[Word, ...], correction: str, judge: Judge, device: str
) -> str | None:
    """The `wrong` words corrected, or else cut out, and in either case without whatever the video lacks."""

    def first_to_fit(titles: Iterator[str], most: int) -> str | None:
        return next((own for own in islice(titles, most) if judge(own, case.clip).verdict == Verdict.CONSISTENT), None)

    is_english = case.language == ENGLISH
    if correction:
        title, span = with_correction(case.title, wrong, correction)
        if (opinion := judge(title, case.clip)).verdict == Verdict.CONSISTENT:
            return title
        if cut := first_to_fit(shortened(title, opinion.answers, is_english, span, device), CORRECTED_CUTS_TRIED):
            return cut
    return first_to_fit(shortened(case.title, answers, is_english, None, device), CUTS_TRIED)


def with_correction(title: str, words: tuple[Word, ...], correction: str) -> tuple[str, Span]:
    """And the correction's span. The punctuation around the words stays, and so do capitals and a hashtag's sign."""
    start, end = bare_span(title, words)
    old = title[start:end]
    if re.fullmatch(r"[#@]\w+", old):
        correction = old[0] + re.sub(r"\W", "", correction.lower() if old.islower() else correction.title())
    elif title.isupper():
        correction = correction.upper()
    elif not title[:start].strip(NOT_A_WORD) and old[:1].isupper():
        correction = correction[:1].upper() + correction[1:]
    return title[:start] + correction + title[end:], (start, start + len(correction))


def shortened(
    title: str, answers: list[Answer], is_english: bool, corrected: Span | None = None, device: str = "cpu"
) -> Iterator[str]:
    """Without the clauses that failed. In English, then also with a stretch of a sentence that would be lost."""
    checked = [word for answer in answers if answer.is_claim for word in answer.question.claim.words]
    lost = {word for answer in answers for word in _failed(answer)}
    needed = {word for word in checked if corrected and word.is_in([corrected])}

    def cut(lost: set[Word]) -> Iterator[str]:
        is_enough = len(set(checked) - lost) >= (MIN_CORRECTED_WORDS if needed else MIN_KEPT_WORDS)
        if lost and is_enough and lost.isdisjoint(needed):
            yield _without(title, answers, lost)

    yield from cut(lost)
    for answer in answers if is_english else ():
        words = answer.question.claim.words
        if lost.intersection(needed, words) if needed else lost.issuperset(words):
            for stretch in _stretches(answer, needed, device):
                yield from cut(lost.union(words).difference(stretch))


def _failed(answer: Answer) -> set[Word]:
    """A sentence cannot lose its first clause and keep the rest, which lacks a subject."""
    clauses = answer.clauses
    return {word for clause in clauses if answer.has_failed(clause) or answer.has_failed(clauses[0]) for word in clause}


def _stretches(answer: Answer, needed: set[Word], device: str) -> list[tuple[Word, ...]]:
    """Those of a sentence that read as a title and split no quotation: the fewest marked words first, then the longest.

    Only a correction is worth a marked word, or the sentence's opening, which mostly says whom it is about.
    """
    words, quoted, marked = answer.question.claim.words, answer.question.claim.quoted, answer.wrong - needed

    def may_stay(own: tuple[Word, ...]) -> bool:
        if needed:
            return len(own) >= MIN_CORRECTED_WORDS and needed.issubset(own) and not marked.issubset(own)
        return len(own) >= MIN_KEPT_WORDS and own[0] is words[0] and marked.isdisjoint(own)

    cuts = [at for at, word in enumerate(words) if not any(start < word.start < end for start, end in quoted)]
    stretches = [slice(start, end) for start, end in combinations([*cuts, len(words)], 2) if may_stay(words[start:end])]
    stretches.sort(key=lambda own: (len(marked.intersection(words[own])), own.start - own.stop))
    if not (stretches := stretches[:MAX_STRETCHES]):
        return []
    parts = [part for own in stretches for part in (words[own], words[own.stop :])]
    edges = edge_odds([" ".join(word.text for word in part) for part in parts], device)
    return [
        words[own]
        for own, kept, rest in zip(stretches, edges[::2], edges[1::2], strict=True)
        if (not own.start or kept[Edge.START] > 0)
        and (own.stop == len(words) or kept[Edge.END] + rest[Edge.ADDED] > CLEAN_CUT_ABOVE)
    ]


def _without(title: str, answers: list[Answer], lost: set[Word]) -> str:
    """What is left of a sentence keeps its capital and its full stop, and loses what joined the rest to it."""
    for answer in reversed(answers):
        words = answer.question.claim.words
        for run in reversed([list(run) for is_lost, run in groupby(words, lost.__contains__) if is_lost]):
            before, after = title[: run[0].start], title[run[-1].end :]
            if run[0] is not words[0] and run[-1] is words[-1]:
                last = title[run[-1].end - 1]
                before = before.rstrip(f" {JOINTS}") + (last if last in FULL_STOPS else "")
            elif run[0] is words[0] and run[-1] is not words[-1] and run[0].text[0].isupper():
                after = re.sub(r"^\s*([a-z](?![A-Z]))?", lambda first: first[0].strip().upper(), after)
            title = before + after
    return re.sub(" {2,}", " ", title).strip()
