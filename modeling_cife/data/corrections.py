"""Finds what a false title should say, among the other titles of its clip."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from ..core.text import plain
from ..evidence.claims import Word
from .titles import Titled

MAX_CORRECTED_WORDS = 5


def with_right_words(titles: Sequence[Titled]) -> list[Titled]:
    clips, siblings = [tuple(seen.text for seen in post.clip.observations) for post in titles], defaultdict(list)
    for post, clip in zip(titles, clips, strict=True):
        siblings[clip].append(post)
    return [replace(post, right=_right_words(post, siblings[clip])) for post, clip in zip(titles, clips, strict=True)]


def _right_words(post: Titled, siblings: Sequence[Titled]) -> str | None:
    """What other titles of the clip have, unmarked, between the neighbours of this one's wrong words."""
    if len(post.wrong or ()) != 1 or post.kind not in ("contradicted", "unsupported"):
        return None
    ((start, end),) = post.wrong or ()
    before, after = (re.escape(text) for text in (post.title[:start][-10:], post.title[end:][:10]))
    pattern = re.compile(f"{'^' * (start < 10)}{before}(.+?){after}{'$' * (len(post.title) - end < 10)}")
    for other in siblings:
        is_known = other.wrong or other.kind in ("supported", "open", "fitting", "honest", "not_found")
        if is_known and (match := pattern.search(other.title)) and match[1].lower() != post.title[start:end].lower():
            is_marked = other.kind != "open" and Word("", *match.span(1)).is_in(other.wrong or ())
            is_alike = SequenceMatcher(None, post.title, other.title).ratio() > 0.6
            if is_alike and not is_marked and len(match[1].split()) <= MAX_CORRECTED_WORDS:
                return plain(match[1])
    return None
