"""The words of the passages among the judge's tokens, of which it marks those that could correct a claim."""

import re
from typing import Any, NamedTuple

from rapidfuzz import fuzz
from torch import Tensor

from ..core.text import letters
from ..evidence.claims import IS_UNSPACED
from ..evidence.vocabulary import is_content_word

SAME_WORD = 80  # of 100, since the speech misspells names
SPACE = "\u2581"  # as SentencePiece writes it


class PassageWord(NamedTuple):
    text: str
    passage: int
    tokens: slice

    def is_among(self, words: str) -> bool:
        if IS_UNSPACED.search(self.text):
            return letters(self.text) != "" and letters(self.text) in letters(words)
        return any(fuzz.ratio(own, other) >= SAME_WORD for own in _telling(self.text) for other in _telling(words))


def passage_words(claim_ids: Tensor, claim_parts: Tensor, tokenizer: Any) -> list[PassageWord]:
    """Of one claim's tokens (T,). In a script without spaces, each token is a word."""
    words: list[PassageWord] = []
    pieces = tokenizer.convert_ids_to_tokens(claim_ids.tolist())
    for at, (piece, part) in enumerate(zip(pieces, claim_parts.tolist(), strict=True)):
        if part < 0:
            goes_on = words and words[-1].tokens.stop == at and piece[0] != SPACE and not IS_UNSPACED.match(piece)
            text, _, tokens = words.pop() if goes_on else ("", 0, slice(at, at))
            words.append(PassageWord(text + piece.lstrip(SPACE), -1 - part, slice(tokens.start, at + 1)))
    return words


def _telling(text: str) -> list[str]:
    """The letters of its content words, or of all if it has none."""
    words = [word for word in re.split(r"[\s-]+|'s\b", text.lower()) if letters(word)]
    return list(map(letters, [word for word in words if is_content_word(word.strip(".,"))] or words))
