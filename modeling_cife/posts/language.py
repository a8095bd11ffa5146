"""Whether the English-only models can read a text."""

import re
from functools import cache

from lingua import Language, LanguageDetector, LanguageDetectorBuilder

# Each language costs memory, and a text in one that is left out mostly resembles one of these more than English.
LANGUAGES = "english spanish french german portuguese italian dutch swedish polish indonesian tagalog swahili"
# Names and clipped grammar make a headline look foreign, so English need not be the likeliest language.
MIN_SHARE_OF_LIKELIEST = 0.3
# Without its names, a headline about a French minister is English. In fewer words than this, it must be the likeliest.
MIN_COMMON_WORDS = 4
MIN_ASCII_SHARE = 0.8
SAMPLE_CHARACTERS = 1000
LINK_OR_HANDLE = re.compile(r"https?://\S+|@\w+")


def is_english(text: str) -> bool:
    text = LINK_OR_HANDLE.sub(" ", text[:SAMPLE_CHARACTERS])
    letters = [character.isascii() for character in text if character.isalpha()]
    if sum(letters) <= MIN_ASCII_SHARE * len(letters):
        return False
    common = [word for word in text.split() if word.islower()]
    return (
        _share_of_english(text) > MIN_SHARE_OF_LIKELIEST
        or (len(common) >= MIN_COMMON_WORDS and _share_of_english(" ".join(common)) > MIN_SHARE_OF_LIKELIEST)
        or (
            len(common) > 1
            and all(_share_of_english(" ".join(own)) == 1 for own in (common, [text.split()[0], *common]))
        )
    )


def _share_of_english(text: str) -> float:
    confidences = {found.language: found.value for found in _detector().compute_language_confidence_values(text)}
    return confidences[Language.ENGLISH] / max(*confidences.values(), 1e-9)


@cache
def _detector() -> LanguageDetector:
    return LanguageDetectorBuilder.from_languages(*map(Language.from_str, LANGUAGES.split())).build()
