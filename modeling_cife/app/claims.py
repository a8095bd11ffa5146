"""A result's claims in words, for the terminal, a spreadsheet and the report."""

from typing import Any

from ..core.text import one_line
from ..evidence.case import span


def status(claim: dict[str, Any]) -> str:
    return claim["status"].replace("_", " ")


def pieces(claim: dict[str, Any]) -> list[tuple[str, bool]]:
    """The claim's text, cut into the parts that are wrong and those that are not."""
    edges = [0, *(edge - claim["span"][0] for wrong in claim["wrong"] for edge in wrong), len(claim["text"])]
    return [(claim["text"][edges[place] : edges[place + 1]], bool(place % 2)) for place in range(len(edges) - 1)]


def marked(claim: dict[str, Any]) -> str:
    """With the wrong words in square brackets."""
    return one_line("".join(f"[{text}]" if is_wrong else text for text, is_wrong in pieces(claim)))


def quotation_notes(claim: dict[str, Any]) -> list[str]:
    return [
        f"The quotation is in ({span(found['start'], found['end'])}): {one_line(found['text'])}"
        if (found := quotation["found"])
        else "The quotation is not in the video."
        for quotation in claim["quotations"]
    ]
