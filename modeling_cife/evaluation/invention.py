"""Finds the names and numbers that an explanation made up."""

import re
from typing import Any

from ..core.text import plain
from ..evidence.case import clock

TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+")
SENTENCE_END = re.compile(r"[.!?][\"')]*\s+[\"']?$")


def invented(title: str, result: dict[str, Any]) -> list[str]:
    """The numbers, and capitalised words inside a sentence, that are not in the post, its times or its warnings."""
    inputs = ["English", title, result["transcript"], result["description"], *result.get("warnings", ())]
    for item in result["evidence"]:
        inputs += [item["text"], "" if item["start"] is None else clock(item["start"])]
    known, text = set(TOKEN.findall(plain(" ".join(inputs)).lower())), result["explanation"]
    return [
        word[0]
        for word in TOKEN.finditer(text)
        if word[0].lower() not in known
        and (
            word[0][0].isdigit()
            or (word[0][0].isupper() and word.start() and not SENTENCE_END.search(text[: word.start()]))
        )
    ]
