"""The sentences in which findings can be told. The decoder is taught them, and grounding holds it to them."""

import re
from collections.abc import Mapping
from itertools import product

from ..core.labels import Part, Point
from ..evidence.claims import trimmed

UNCONFIRMED = "could not be confirmed from the video"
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
# In place of the above, with the parts that a brief must have for each.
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


def wordings(point: Point, parts: Mapping[Part, str], claim: str, lead_in: str = "", quoted: str = "") -> list[str]:
    """Every explanation that the findings bear out, the fullest first. The `lead_in` brings in a `quoted` passage."""

    def fitting(choices: list[tuple[set[Part], str]]) -> list[str]:
        return [wording for needed, wording in choices if needed <= parts.keys()]

    passage = f'{lead_in}: "{quoted}".' if quoted else lead_in and f"{lead_in}."
    in_passing = passage[:1].lower() + passage[1:]
    timed = re.match(r"(at \S+) (.*)", in_passing)
    facts = {"passage": passage, "in_passing": in_passing, "unconfirmed": UNCONFIRMED}
    facts["closest"] = f"{timed[1]}, where {timed[2]}" if timed else f"where {in_passing}"
    facts |= dict.fromkeys(("claim", Part.WRONG.name), f'"{claim}"')
    facts |= {part.name: f'"{trimmed(text)}"' for part, text in parts.items()}
    openings = [*fitting(FULLER_WORDING.get(point, [])), WORDING[point]]
    endings = fitting(ENDINGS) if point == Point.CONTRADICTED else [""]
    return [(opening + ending).format(**facts).rstrip() for opening, ending in product(openings, endings)]
