"""A training example, and the explanations that are true by construction.

These sentences are training targets only. At inference every explanation comes from the decoder.
"""

from dataclasses import dataclass

from ..evidence.case import Case, place, quotable
from ..labels import Reason, Verdict

WORDING = {
    (Verdict.CONSISTENT, Reason.NONE): 'The title says "{claim}". The {place} supports it: "{quote}".',
    (Verdict.UNSURE, Reason.NONE): (
        'The title says "{claim}", but there is too little to tell whether the video fits it. '
        'Check the {place}: "{quote}".'
    ),
    (Verdict.UNSURE, Reason.UNREADABLE): (
        "The title could not be read as English, so it was not compared with the video. Translate it and ask again."
    ),
    (Verdict.MISLEADING, Reason.CD): 'The title claims "{claim}". The {place} {tells} otherwise: "{quote}".',
    (Verdict.MISLEADING, Reason.UNRELATED): (
        'The title claims "{claim}", but the video is about something else. The {place} {tells}: "{quote}".'
    ),
    (Verdict.MISLEADING, Reason.ST): (
        'The title says "{claim}", but unrelated footage appears to be cut in. The {place} {tells}: "{quote}".'
    ),
    (Verdict.MISLEADING, Reason.SV): (
        'The title says "{claim}", but the speech is about something else and may be a replaced voice-over. '
        'The {place} {tells}: "{quote}".'
    ),
}
NOTHING_OBSERVED = 'The title says "{claim}". No speech or footage was found to compare with it.'


@dataclass(frozen=True)
class Example:
    """A case with its answer. It has a `row_id` if it is a labelled row, and none if it is constructed."""

    case: Case
    verdict: Verdict
    reason: Reason
    explanation: str
    row_id: str | None = None


def constructed(case: Case, verdict: Verdict, reason: Reason = Reason.NONE) -> Example:
    """The example whose explanation quotes the case's claim and its first piece of evidence."""
    facts = {"claim": case.claim[0]}
    for lead in case.evidence[:1]:
        facts.update(
            place=place(lead), quote=quotable(lead.text), tells="shows" if lead.source == "footage" else "says"
        )
    wording = WORDING[verdict, reason] if case.evidence or reason == Reason.UNREADABLE else NOTHING_OBSERVED
    return Example(case, verdict, reason, wording.format(**facts))
