"""A training example, and the explanations that are true by construction.

These sentences are training targets only. At inference every explanation comes from the decoder.
"""

import re
from dataclasses import dataclass, replace

from ..core.labels import Part, Point, Reason, Verdict
from ..evidence.case import Brief, Case, citation, quotable
from ..evidence.claims import find_claims, trimmed
from ..perception.observations import Observation

CONDITIONS = {
    Point.FITS: (Verdict.CONSISTENT, Reason.NONE),
    **dict.fromkeys((Point.CONTRADICTED, Point.CORRECTION), (Verdict.MISLEADING, Reason.CD)),
    Point.UNRELATED: (Verdict.MISLEADING, Reason.UNRELATED),
    Point.SPLICED: (Verdict.MISLEADING, Reason.ST),
    Point.DUBBED: (Verdict.MISLEADING, Reason.SV),
    Point.UNREADABLE: (Verdict.UNSURE, Reason.UNREADABLE),
}
NOT_CLEAR = "That is not clear enough to call the post misleading."
WORDING = {
    Point.FITS: "The video supports the title. {passage}",
    Point.CONTRADICTED: "The title says {WRONG}, but {in_passing}",
    Point.UNRELATED: "The title says {claim}, but the video is about something else. {passage}",
    Point.SPLICED: "Footage that does not belong with the rest appears to be cut in. {passage}",
    Point.DUBBED: "The speech has little to do with the title, and may be a replaced voice-over. {passage}",
    Point.MAY_CONFLICT: "The title says {WRONG}, while {in_passing} That may be a conflict, but it is not clear.",
    Point.MAY_BE_UNRELATED: "The title says {claim}, and the video may be about something else. {passage} " + NOT_CLEAR,
    Point.MAY_BE_SPLICED: "One stretch of the footage is unlike the rest, and may be cut in. {passage} " + NOT_CLEAR,
    Point.MAY_BE_DUBBED: "The speech may not belong with the title and the footage. {passage} " + NOT_CLEAR,
    Point.MISSING: "Too little was found to tell whether the video fits the title. {passage}",
    Point.NO_CLAIM: "The title makes no claim that can be checked. {passage}",
    Point.UNHEARD: "Some of the speech was not understood, so the title could not be checked in full. "
    "Supply an English transcript and ask again.",
    Point.UNREADABLE: "The title could not be read as English, so it was not compared with the video. "
    "Translate it and ask again.",
    Point.NOTHING: "The title could not be checked. No speech, text or footage was found to compare with it.",
}
# In place of the above, the first whose parts the brief has.
FULLER_WORDING = {
    Point.FITS: [
        (
            {Part.UNCONFIRMED},
            "The video supports most of the title. {passage} The title's {UNCONFIRMED} {unconfirmed}.",
        ),
    ],
    Point.CONTRADICTED: [({Part.INSTEAD}, "The title says {WRONG} where the video has {INSTEAD}. {passage}")],
    Point.MISSING: [
        (
            {Part.HOLDS, Part.UNCONFIRMED},
            "The video supports the title's words {HOLDS}. {passage} "
            "But the title also says {UNCONFIRMED}, which {unconfirmed}.",
        ),
        (
            {Part.UNCONFIRMED},
            "The title says {UNCONFIRMED}, which {unconfirmed}. The closest that it comes is {closest}",
        ),
    ],
}
# What ends a contradiction.
ENDINGS = [
    ({Part.REST}, " The rest matches the video."),
    ({Part.HOLDS, Part.UNCONFIRMED}, " The title's words {HOLDS} do hold, and {UNCONFIRMED} {unconfirmed}."),
    ({Part.HOLDS}, " The title's words {HOLDS} do hold."),
    ({Part.UNCONFIRMED}, " The title also says {UNCONFIRMED}, which {unconfirmed}."),
    ({Part.INSTEAD}, ""),
    (set(), " That contradicts the title."),
]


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

    def first_fitting(choices: list[tuple[set[Part], str]], default: str) -> str:
        return next((wording for needed, wording in choices if needed <= parts.keys()), default)

    wording = first_fitting(FULLER_WORDING.get(point, []), WORDING[point])
    wording += first_fitting(ENDINGS, "") if point == Point.CONTRADICTED else ""
    facts = {part.name: f'"{trimmed(text)}"' for part, text in parts.items()}
    facts |= {"claim": f'"{case.claim[0]}"', "unconfirmed": "could not be confirmed from the video"}
    facts |= _passage(case.evidence[0]) if case.evidence else {}
    return _example(case, Brief(point, parts), wording.format(**facts))


def correction(case: Case, wrong: str, right: str) -> Example:
    """The decoder's other task: the words to put in place of the wrong ones."""
    return _example(case, Brief(Point.CORRECTION, {Part.WRONG: wrong}), right)


def _example(case: Case, brief: Brief, text: str) -> Example:
    return Example(replace(case, brief=brief), *CONDITIONS.get(brief.point, (Verdict.UNSURE, Reason.NONE)), text)


def _passage(seen: Observation) -> dict[str, str]:
    lead_in, is_quoted = citation(seen)
    passage = f'{lead_in}: "{quotable(seen.text)}".' if is_quoted else f"{lead_in}."
    in_passing = passage[0].lower() + passage[1:]
    closest = (
        f"where {in_passing}"
        if seen.start is None
        else re.sub(r"\d ", lambda end: f"{end[0][0]}, where ", in_passing, count=1)
    )
    return {"passage": passage, "in_passing": in_passing, "closest": closest}
