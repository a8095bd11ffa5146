"""A training example, and the explanations that are true by construction."""

from dataclasses import dataclass, replace

from ..core.labels import Part, Point, Reason, Verdict
from ..encoding.wording import wordings
from ..evidence.case import Brief, Case, citation, quotable
from ..evidence.claims import find_claims

CONDITIONS = {
    Point.FITS: (Verdict.CONSISTENT, Reason.NONE),
    **dict.fromkeys((Point.CONTRADICTED, Point.CORRECTION), (Verdict.MISLEADING, Reason.CD)),
    Point.UNRELATED: (Verdict.MISLEADING, Reason.UNRELATED),
    Point.SPLICED: (Verdict.MISLEADING, Reason.ST),
    Point.DUBBED: (Verdict.MISLEADING, Reason.SV),
    Point.UNREADABLE: (Verdict.UNSURE, Reason.UNREADABLE),
}


@dataclass(frozen=True)
class Example:
    """A case with its answer. It has a `row_id` if it is a labelled row, and none if it is constructed."""

    case: Case
    verdict: Verdict
    reason: Reason
    explanation: str
    row_id: str | None = None


def constructed(case: Case, point: Point, parts: dict[Part, str] | None = None) -> Example:
    """The example that makes the `point`, from those `parts` of the title and the case's first piece of evidence."""
    parts, claims = parts or {}, find_claims(case.title)
    if claims and point in (Point.UNRELATED, Point.MAY_BE_UNRELATED):  # quoted as the judge reads it, with no hashtags
        case = replace(case, title=case.title[slice(*claims[0].span)])
    cited = []
    if case.evidence:
        lead_in, is_quoted = citation(case.evidence[0])
        cited = [lead_in, quotable(case.evidence[0].text) * is_quoted]
    return _example(case, Brief(point, parts), wordings(point, parts, case.claim[0], *cited)[0])


def correction(case: Case, wrong: str, right: str) -> Example:
    """The decoder's other task: the words to put in place of the wrong ones."""
    return _example(case, Brief(Point.CORRECTION, {Part.WRONG: wrong}), right)


def _example(case: Case, brief: Brief, text: str) -> Example:
    return Example(replace(case, brief=brief), *CONDITIONS.get(brief.point, (Verdict.UNSURE, Reason.NONE)), text)
