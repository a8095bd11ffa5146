"""Cuts a title, or a post of several sentences, into what it claims, and leaves out its labels, credits and tags."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ..core.text import UNSPACED, plain
from ..runtime.pretrained import XLM_ROBERTA, load_preprocessor

MAX_WORDS = 60
MAX_CLAIMS = 48
MIN_CLAUSE_WORDS = 3
EMOJI = "\u203c\u2049\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\ufe0f\u200d\u20e3\U0001f000-\U0001faff"
NOT_CLAIMED = re.compile(
    rf"""https?://\S+ | \bwww\.\S+
    | [(\[] \s* (?: (?i: via | credits? | source | h/t | courtesy ) \b | [@{EMOJI}] ) [^)\]\n]{{0,60}} [)\]]
    | (?: [🎥📹📺📷📸] | \b(?i: credits? | h/t ) ) \s* : \s* \S+ (?: \s+ (?i: via | on ) \s+ \S+ )?
    | \b(?i: via ) \s+ @\S+
    | ^ [\s{EMOJI}]* (?i: watch (?:\ live)? | breaking (?:\ news)? | live | exclusive | video | just\ in | update
        | new | icymi ) \s* (?: [:|] | [-\u2013\u2014]\s )
    | \| [^|\n]{{0,40}} \b(?i: presented | sponsored ) \ by \b (?: \ [@A-Z]\S* )+
    | \| (?: \s* [A-Z@][\w.&'-]*+ ){{1,3}}+ (?= \s* (?: $ | [|\#] ) )
    | \s [-\u2013\u2014] \s (?: [A-Z]\w+ \s ){{1,2}} News \s* $
    | \#(?i: fyp\w* | for(?:you|u)\w* | viral\w* | trending | shorts? | reels? | explore\w* | xyzbca ) \b""",
    re.VERBOSE | re.MULTILINE,
)
PIECE = re.compile(rf"(?P<emoji>[{EMOJI}]+)|(?P<edge>[\n|\uff5c])|#?[^\s|\uff5c#{EMOJI}]+")
IS_UNSPACED = re.compile(f"[{UNSPACED}]")
HASHTAG = re.compile(r"#[\w\u0900-\u0e7f\u200c]+")  # the vowel signs of Indian scripts are no letters
QUOTATION = re.compile(
    r'"([^"\n]+)"|„([^“”\n]+)[“”]|“([^”\n]+)”|«([^»\n]+)»|»([^«\n]+)«|[「『]([^」』\n]+)[」』]'
    r"|(?<!\w)[\'\u2018](\w(?:[^\'\u2018\u2019\n]|[\'\u2019](?=\w))*)[\'\u2019](?!\w)"
)
SENTENCE_END = re.compile(r"""[.!?…\uff01\uff1f\u3002\u0964\u061f\u06d4]["”\u2019')]*$""")
ABBREVIATION = re.compile(
    r"\W*((\w\.)+|(Dr|Mr|Mrs|Ms|St|Ft|Mt|Jr|Sr|vs|v|No|Gov|Sen|Rep|Gen|Lt|Col|Sgt|Prof|Inc|Jan|Feb|Aug|Sept|Oct|Nov|Dec)\.)"
)
JOINTS = ",;:\u2013\u2014\u060c\u061b\uff0c\uff1a\uff1b"
JOINS_CLAUSES = {"but", "after", "because", "while", "before", "then", "despite", "when"}
JOINS_NAMES_TOO = {"and", "as"}
CAMEL_CASE = re.compile(r"(?<=[a-z])(?<!Mc)(?=[A-Z\d])|(?<=[A-Z\d])(?=[A-Z][a-z]{2})|_")
NOT_A_WORD = " \"'“”\u2018\u2019.,;:!?…()„«»「」¿¡\u060c\u061b\u061f\u0964\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f"
OPENING = "“「『《(\uff08"
TRAILING = re.compile(f"(?:[{NOT_A_WORD}{EMOJI}]|(?<= )(?:a|an|the|of|and|or|&)\\b)+$")

Span = tuple[int, int]


@dataclass(frozen=True)
class Word:
    """`text` is how it is read, as "Greta Lee" for "#GretaLee". `start` and `end` are its place in the title."""

    text: str
    start: int
    end: int
    is_joined: bool = False  # to the word before, in a script without spaces

    def is_in(self, spans: Iterable[Span]) -> bool:
        return any(start < self.end and self.start < end for start, end in spans)


@dataclass(frozen=True)
class Claim:
    """A sentence of the title, which is judged in one piece. `quoted` are the spans inside its quotation marks."""

    words: tuple[Word, ...]
    quoted: tuple[Span, ...] = ()

    @property
    def text(self) -> str:
        return " ".join("".join(word.text for word in run) for run in self.runs)

    @property
    def runs(self) -> list[list[Word]]:
        """Its words, in the groups that stand between spaces."""
        runs = [[self.words[0]]]
        for word in self.words[1:]:
            runs += [[*runs.pop(), word]] if word.is_joined else [[word]]
        return runs

    @property
    def span(self) -> Span:
        return self.words[0].start, self.words[-1].end

    @property
    def clauses(self) -> list[int]:
        """The number of each word's clause. A result gives each clause a status of its own."""
        numbers, length = [0], 1
        for index, (before, word) in enumerate(pairwise(self.words), 1):
            rest, lower = self.words[index:], word.text.lower()
            is_joint = (
                before.text[-1] in JOINTS
                or SENTENCE_END.search(before.text) is not None
                or lower in JOINS_CLAUSES
                or (lower in JOINS_NAMES_TOO and rest[1:] and (rest[1].text.islower() or word.text != lower))
            )
            is_inside = ABBREVIATION.fullmatch(before.text) or any(a < word.start < b for a, b in self.quoted)
            starts = bool(is_joint and not is_inside and min(length, len(rest)) >= MIN_CLAUSE_WORDS)
            numbers.append(numbers[-1] + starts)
            length = 1 if starts else length + 1
        return numbers

    @property
    def clause_words(self) -> list[list[Word]]:
        numbered = groupby(zip(self.clauses, self.words, strict=True), key=lambda pair: pair[0])
        return [[word for _, word in group] for _, group in numbered]


def find_claims(title: str) -> list[Claim]:
    """Whether a sentence says anything that can be checked is for the judge to find."""
    kept = NOT_CLAIMED.sub(lambda match: " " * len(match[0]), title)
    quoted = [match.span(match.lastindex or 0) for match in QUOTATION.finditer(kept)]
    sentences = [words for sentence in _sentences(kept, quoted) if (words := _read(_less_tags(sentence)))]
    pieces = [piece for words in _joined(sentences, quoted) for piece in _split(words, MAX_WORDS)]
    if len(pieces) > MAX_CLAIMS:
        pieces = _split([word for words in pieces for word in words], MAX_WORDS)
    return [
        Claim(tuple(words), tuple((a, b) for a, b in quoted if words[0].start <= a < words[-1].end)) for words in pieces
    ]


def bare_span(title: str, words: Sequence[Word]) -> Span:
    """That of some neighbouring words, less the punctuation around them."""
    text = title[words[0].start : words[-1].end]
    start = words[0].start + len(text) - len(text.lstrip(NOT_A_WORD))
    return start, start + len(text.strip(NOT_A_WORD))


def trimmed(words: str) -> str:
    """Some words of a plain title as they are quoted: less the marks around them, unless their partner is inside."""
    start, end = len(words) - len(words.lstrip(NOT_A_WORD)), len(TRAILING.sub("", words))
    opened, closed = (len(re.findall(mark, words[start:end])) for mark in (r"[\s\uff0c\uff1a]'\w", r"\S'\s"))
    start = words.rfind("'", 0, start) if closed > opened and "'" in words[:start] else start
    end = words.find("'", end) + 1 if opened > closed and "'" in words[end:] else end
    return words[start:end] or words


def _sentences(title: str, quoted: list[Span]) -> list[list[Word]]:
    """An emoji serves as a full stop, unless the sentence plainly goes on."""
    sentences: list[list[Word]] = [[]]
    after_emoji = False
    for piece in PIECE.finditer(title):
        if piece["edge"]:
            sentences.append([])
        for word in () if piece["edge"] or piece["emoji"] else _words(piece[0], piece.start()):
            last = sentences[-1][-1].text if sentences[-1] else ""
            is_stop = SENTENCE_END.search(last) and not ABBREVIATION.fullmatch(last)
            goes_on = word.text[0].islower() and not last.endswith(("!", "?"))
            is_break = is_stop or (after_emoji and not word.is_joined and len(sentences[-1]) >= MIN_CLAUSE_WORDS)
            if is_break and not goes_on and not any(a < word.start < b for a, b in quoted):
                sentences.append([])
            sentences[-1].append(word)
        after_emoji = bool(piece["emoji"])
    return sentences


def _words(run: str, start: int) -> list[Word]:
    """A script without spaces is cut as the multilingual judge cuts it, with each mark left on its word."""
    edges = {0, len(run)}
    if IS_UNSPACED.search(run) and run[0] != "#":
        tokens = load_preprocessor(XLM_ROBERTA)(run, add_special_tokens=False, return_offsets_mapping=True)
        cuts = (at for at, _ in tokens.offset_mapping if at and (run[at].isalnum() or run[at] in OPENING))
        edges |= {at for at in cuts if run[at - 1] not in OPENING and not run[at - 1 : at + 1].isascii()}
    words = (Word(plain(run[a:b]), start + a, start + b, a > 0) for a, b in pairwise(sorted(edges)))
    return [word for word in words if word.text]


def _less_tags(words: list[Word]) -> list[Word]:
    """A hashtag inside a sentence is a name. Those after it are for search, unless the sentence needs the first."""
    end = len(words)
    while end and HASHTAG.fullmatch(words[end - 1].text):
        end -= 1
    if 0 < end < len(words):
        is_lone_name = end == len(words) - 1 and not words[end].text.islower() and words[end - 1].text[-1].isalnum()
        is_lone_name &= words[end].text.isascii() or words[end].text != words[end].text.lower()  # scripts with no case
        end += is_lone_name or words[end - 1].text.lower() in ENGLISH_STOP_WORDS - {"it", "this", "up", "out", "off"}
    return words[:end]


def _read(words: list[Word]) -> list[Word]:
    if not any(character.isalpha() for word in words for character in word.text):
        return []
    typed = " ".join(word.text for word in words if word.text[0] not in "#@")
    is_shouted = typed.isupper() and all(letter.isupper() for letter in typed if letter.isalpha())
    read = []
    for word in words:
        is_tag = re.match(r"[#@][^\W\d]", word.text)
        text = " ".join(CAMEL_CASE.sub(" ", word.text[1:]).split()) if is_tag else word.text
        read.append(replace(word, text=(text.capitalize() if is_shouted and not is_tag else text) or word.text))
    return read


def _joined(sentences: list[list[Word]], quoted: list[Span]) -> list[list[Word]]:
    """A bare quotation goes with the sentence beside it, which says whose it is."""

    def is_bare(words: list[Word]) -> bool:
        return any(a - 1 <= words[0].start and words[-1].end <= b + 2 for a, b in quoted)

    joined: list[list[Word]] = []
    for index, words in enumerate(sentences):
        if joined and (is_bare(joined[-1]) or (is_bare(words) and index == len(sentences) - 1)):
            joined[-1] = joined[-1] + words
        else:
            joined.append(words)
    return joined


def _split(words: list[Word], limit: int) -> list[list[Word]]:
    size = math.ceil(len(words) / math.ceil(len(words) / limit))
    return [words[start : start + size] for start in range(0, len(words), size)]
