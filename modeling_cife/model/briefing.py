"""Chooses, from the judge's reading, what an explanation is to say: its point, the title's words and the passage."""

from dataclasses import dataclass, field
from itertools import groupby

import torch
from torch import Tensor

from ..core.labels import FAULTS, Doubt, Finding, Part, Point, Reason, Verdict
from .reading import Reading, in_clause_with

MOST_OF_A_CLAUSE = 0.6
MAX_HOLDING_WORDS = 30
ACCUSATIONS = dict(zip(FAULTS, (Point.CONTRADICTED, Point.UNRELATED, Point.SPLICED, Point.DUBBED), strict=True))
SUSPICIONS = dict(
    zip(FAULTS, (Point.MAY_CONFLICT, Point.MAY_BE_UNRELATED, Point.MAY_BE_SPLICED, Point.MAY_BE_DUBBED), strict=True)
)
DOUBTS = {Doubt.NO_CLAIM: Point.NO_CLAIM, Doubt.NOT_FOUND: Point.MISSING, Doubt.NOT_UNDERSTOOD: Point.UNHEARD}

Run = tuple[int, range]  # a claim, and neighbouring words of it


@dataclass(frozen=True)
class Choice:
    """
    Args:
        passage: The one to quote, or -1 if nothing was observed.
        runs: The title's words that are `WRONG`, that `HOLD`, and that are `UNCONFIRMED`.
        correction: Words that the judge accepts in place of the wrong ones.
        instead: Its tokens, if the passage has those words.
    """

    point: Point
    claim: int
    passage: int
    runs: dict[Part, Run] = field(default_factory=dict)
    correction: str = ""
    instead: tuple[int, ...] = ()
    rest_matches: bool = False


def choose(reading: Reading, post: dict[str, Tensor], row: int) -> Choice:
    point, claim = _point(reading, post, row), int(reading.judgement.decisive[row])
    clauses, findings = post["claim_clauses"][row], reading.word_findings[row]  # (C, W)
    wrong, scores, in_rest = reading.wrong[row], reading.word_scores[row], reading.in_rest[row]
    is_decisive = (torch.arange(len(clauses), device=clauses.device) == claim)[:, None] & ~in_rest
    is_disputed = is_decisive & (point in (Point.CONTRADICTED, Point.MAY_CONFLICT))
    missing = wrong & ~is_disputed & (findings == (Finding.OPEN if point == Point.FITS else Finding.NOT_FOUND))
    holds = (
        ((findings == Finding.SUPPORTED) | (findings == Finding.OPEN)) & (clauses > 0) & ~in_clause_with(wrong, clauses)
    )
    runs = {
        Part.WRONG: _likeliest_run(wrong & is_disputed, scores, clauses),
        Part.HOLDS: _longest_run(holds) if point in (Point.CONTRADICTED, Point.MISSING) else None,
        Part.UNCONFIRMED: _likeliest_run(missing, scores + is_decisive, clauses)
        if point in (Point.CONTRADICTED, Point.MISSING, Point.FITS)
        else None,
    }
    votes = reading.passage_scores[row, claim]
    if point == Point.MISSING and (holding := runs[Part.HOLDS]):
        is_rest = in_rest[holding[0], holding[1].start]
        votes = (reading.rest_passage_scores if is_rest else reading.passage_scores)[row, holding[0]]
    # A title that claims nothing is answered with what the video is about.
    fault = Reason.UNRELATED if point == Point.NO_CLAIM else Reason(int(reading.judgement.faults[row]))
    lead = int(post["leads"][row, FAULTS.index(fault)]) if fault in FAULTS else -1
    passage = lead if lead >= 0 else int(votes.argmax()) if votes.any() else -1
    return Choice(point, claim, passage, {part: run for part, run in runs.items() if run})


def _point(reading: Reading, post: dict[str, Tensor], row: int) -> Point:
    judged = reading.judgement
    verdict, doubt, fault = (int(tensor[row]) for tensor in (judged.verdicts, judged.doubts, judged.faults))
    if judged.reasons[row] == Reason.UNREADABLE:
        return Point.UNREADABLE
    if post["abstain"][row] == Doubt.NOT_FOUND:
        return Point.NOTHING
    if verdict != Verdict.UNSURE:
        return Point.FITS if verdict == Verdict.CONSISTENT else ACCUSATIONS[Reason(fault)]
    return SUSPICIONS[Reason(fault)] if doubt == Doubt.WEAK_CONFLICT else DOUBTS.get(doubt, Point.MISSING)  # type: ignore[call-overload]


def _likeliest_run(marked: Tensor, scores: Tensor, clauses: Tensor) -> Run | None:
    """The marked words around the likeliest, across single gaps. Most of a clause grows to all of it."""
    if not marked.any():
        return None
    claim, first = divmod(int(scores.masked_fill(~marked, -1).argmax()), marked.shape[1])
    last, places, numbers = first, set(marked[claim].nonzero()[:, 0].tolist()), clauses[claim].tolist()
    while before := places & {first - 1, first - 2}:
        first = min(before)
    while after := places & {last + 1, last + 2}:
        last = max(after)
    whole = [place for place, number in enumerate(numbers) if numbers[first] <= number <= numbers[last]]
    is_most = last - first >= 3 and last + 1 - first > MOST_OF_A_CLAUSE * len(whole)
    return claim, range(whole[0], whole[-1] + 1) if is_most else range(first, last + 1)


def _longest_run(marked: Tensor) -> Run | None:
    runs = [
        (claim, range((places := list(group))[0], places[-1] + 1))
        for claim, flags in enumerate(marked.tolist())
        for is_marked, group in groupby(range(len(flags)), flags.__getitem__)
        if is_marked
    ]
    return max((run for run in runs if len(run[1]) <= MAX_HOLDING_WORDS), key=lambda run: len(run[1]), default=None)
