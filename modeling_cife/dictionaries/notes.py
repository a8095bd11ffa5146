"""What one training row gives the two dictionaries."""

from dataclasses import dataclass
from typing import Any

from ..data.fakeve import row_explanation
from ..evidence.vocabulary import keywords


@dataclass(frozen=True)
class Note:
    """`keywords` go into the object dictionary Z. A fake's `aspect` and `rationale` go into the aspect dictionary C."""

    row_id: str
    keywords: list[str]
    aspect: str | None = None
    rationale: str | None = None


def note_from_labels(row: dict[str, Any], description: str) -> Note:
    words = keywords(description or row["title"])
    return Note(row["video_id"], words, row["aspect"], row_explanation(row) if row["aspect"] else None)
