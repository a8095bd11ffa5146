"""Keeps the decoder from making things up.

Findings must be told in sentences that they bear out. In any other text, every name and number must be in the input,
and every quotation in the part of the post that it is attributed to.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import torch
from tokenizers.decoders import ByteLevel
from torch import Tensor
from transformers import LogitsProcessor
from transformers.convert_slow_tokenizer import bytes_to_unicode

from ..core.labels import Segment
from ..encoding.briefs import wordings_of
from ..runtime.pretrained import load_tokenizer

CANDIDATES = 50
REPEAT_LENGTH = 5
OF_THE_CLIP = (Segment.SPEECH, Segment.FOOTAGE, Segment.SCREEN)
WORD = re.compile(rb"\d+(?:[.,:]\d+)*|[A-Za-z]+")
RAW_BYTE = re.compile("<0x[0-9A-F]{2}>")  # in a SentencePiece vocabulary
SENTENCE_START = re.compile(rb"(?:^|[a-z\d\"')]{2}[.!?]\s)\s*$")
BEFORE_PASSAGE = b": "
SENTENCE_BREAK = re.compile(rb"[.!?] ")
SPEAKER = re.compile(rb"\b(?:speaker|speech|transcript|subtitles|screen|footage|video|description)\b(?!.*title)")
TITLE_BEFORE_NAME = re.compile(rb"\b(?:Mrs|Gov|Sen|Rep|vs)\.\s*$")


@cache
def token_bytes(name: str, size: int) -> list[bytes]:
    """Each of a model's `size` tokens as bytes, since a token may be only part of a character. Markup is empty."""
    tokenizer = load_tokenizer(name)
    byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
    is_byte_level = isinstance(tokenizer.backend_tokenizer.decoder, ByteLevel)

    def spell(token: str) -> bytes:
        if is_byte_level:
            return bytes(byte_of[character] for character in token)
        return bytes.fromhex(token[3:5]) if RAW_BYTE.fullmatch(token) else token.replace("▁", " ").encode()

    markup, pieces = tokenizer.get_added_vocab(), [b""] * size
    for token, index in tokenizer.get_vocab().items():
        if token not in markup:
            pieces[index] = spell(token)
    return pieces


class Input(NamedTuple):
    """What the decoder reads of one post, and the parts of it that are the title's and the video's."""

    text: bytes
    titles: Sequence[bytes]
    passages: Sequence[bytes]

    @classmethod
    def of(cls, ids: list[int], segments: list[int], pieces: list[bytes]) -> "Input":
        runs = [
            (segment, b"".join(pieces[token] for token, _ in run))
            for segment, run in groupby(zip(ids, segments, strict=True), key=lambda pair: pair[1])
        ]
        titles = [text.strip() for segment, text in runs if segment == Segment.TITLE]
        passages = [text.strip() for segment, text in runs if segment in OF_THE_CLIP]
        return cls(b"".join(text for _, text in runs), titles, passages)

    def wordings(self) -> list[str]:
        parts = self.text, b"".join(self.titles[:1]), b"".join(self.passages[:1])
        return wordings_of(*(part.decode(errors="ignore") for part in parts))


class Wordings:
    """The ways to tell a post's findings, of which a growing explanation must be one."""

    def __init__(self, wordings: Sequence[str]) -> None:
        self.wordings = [wording.encode() for wording in wordings]

    def allows(self, written: bytes, piece: bytes) -> bool:
        told = (written + piece).removeprefix(b" ")  # a chat's reply may begin with a space
        return any(own.startswith(told) for own in self.wordings) if piece else told in self.wordings


class Source:
    """The input of a post without findings, against which a growing text is checked."""

    def __init__(self, given: Input) -> None:
        self.titles, self.passages = given.titles, given.passages
        self.words = sorted({b"english", *(word.lower() for word in WORD.findall(given.text))})

    def allows(self, written: bytes, piece: bytes) -> bool:
        """Whether `piece` may follow what is `written`. An empty piece ends the explanation, or is its start token."""
        text = written + piece
        parts = text.split(b'"')
        if len(parts) % 2 == 0 and not piece:
            return False
        first = written.count(b'"') // 2 * 2 + 1
        if not all(self._may_quote(parts, place) for place in range(first, len(parts), 2)):
            return False
        for word in WORD.finditer(text, written.rfind(b" ") + 1):
            rest = text[word.end() :]
            growing = bool(piece) and (not rest or (word[0][:1].isdigit() and rest in (b".", b",", b":")))
            if self._is_name_or_number(word[0], text[: word.start()]) and not self._knows(word[0], rest, growing):
                return False
        return True

    def _may_quote(self, parts: list[bytes], place: int) -> bool:
        """A passage that is brought in with a colon is quoted whole."""
        quoted, is_closed = parts[place], place < len(parts) - 1
        if parts[place - 1].endswith(BEFORE_PASSAGE):
            return any(whole == quoted if is_closed else whole.startswith(quoted) for whole in self.passages)
        return any(quoted in text for text in (self.titles if _names_title(parts, place) else self.passages))

    def _knows(self, word: bytes, rest: bytes, growing: bool) -> bool:
        def next_word(prefix: bytes) -> bytes:
            return b"".join(self.words[bisect_left(self.words, prefix) :][:1])

        word = word.lower()
        return next_word(word) == word or (growing and next_word(word + rest).startswith(word + rest))

    @staticmethod
    def _is_name_or_number(word: bytes, before: bytes) -> bool:
        if word.islower():
            return False
        return (
            word[:1].isdigit() or not SENTENCE_START.search(before[-8:]) or bool(TITLE_BEFORE_NAME.search(before[-8:]))
        )


def _names_title(parts: list[bytes], place: int) -> bool:
    """Whether the sentence has named the title, and since then no part of the video."""
    sentence = SENTENCE_BREAK.split(b"".join(parts[:place:2]))[-1]
    return b"title" in sentence.lower() and not SPEAKER.search(parts[place - 1])


class Grounded(LogitsProcessor):
    """Of the likeliest next tokens, keeps those that the input allows and that do not repeat a phrase."""

    def __init__(self, input_ids: Tensor, segment_ids: Tensor, pieces: list[bytes]) -> None:
        self.pieces = pieces
        inputs = (Input.of(*row, pieces) for row in zip(input_ids.tolist(), segment_ids.tolist(), strict=True))
        self.sources = [Wordings(own) if (own := given.wordings()) else Source(given) for given in inputs]

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:  # type: ignore[override]
        allowed = torch.zeros_like(scores, dtype=torch.bool)
        per_post = len(input_ids) // len(self.sources)  # beams or samples
        best = scores.topk(min(CANDIDATES, scores.shape[-1]))
        for row, (ids, tokens, values) in enumerate(
            zip(input_ids.tolist(), *(t.tolist() for t in best[::-1]), strict=True)
        ):
            source, written = self.sources[row // per_post], self._text(ids)
            # Two quotations often share a phrase, so only the model's own words count as repeating.
            repeats = set() if isinstance(source, Wordings) or written.count(b'"') % 2 else self._repeats(ids)
            kept = [
                token
                for token, value in zip(tokens, values, strict=True)
                if value > -torch.inf and token not in repeats and source.allows(written, self.pieces[token])
            ]
            allowed[row, kept or self._way_out(source, written, scores[row])] = True
        return scores.masked_fill(~allowed, -torch.inf)

    def _way_out(self, source: Wordings | Source, written: bytes, scores: Tensor) -> list[int]:
        """The likeliest allowed token of the whole vocabulary, or the one that another processor forces."""
        ranked = scores.argsort(descending=True)[: int(scores.isfinite().sum())].tolist()
        return next(([token] for token in ranked if source.allows(written, self.pieces[token])), ranked[:1])

    def _text(self, ids: list[int]) -> bytes:
        return b"".join(self.pieces[token] for token in ids)

    @staticmethod
    def _repeats(ids: list[int]) -> set[int]:
        tail = ids[1 - REPEAT_LENGTH :]
        return {ids[end] for end in range(len(tail), len(ids)) if ids[end - len(tail) : end] == tail}
