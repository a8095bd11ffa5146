"""Rules that change one fact of a title. A fact is changed only if a sentence of the clip states it too."""

import random
import re
from collections.abc import Iterator

from ..evidence.vocabulary import keywords

OPPOSITE_PAIRS = (
    "win/lose wins/loses won/lost victory/defeat rise/fall rises/falls rose/fell rising/falling open/close "
    "opens/closes opened/closed approves/rejects approved/rejected passes/fails passed/failed increase/decrease "
    "increased/decreased guilty/innocent safe/dangerous higher/lower more/less before/after first/last best/worst "
    "supports/opposes begins/ends started/ended survived/died success/failure empty/crowded night/noon"
)
OPPOSITES = {a: b for pair in OPPOSITE_PAIRS.split() for a, b in (pair.split("/"), pair.split("/")[::-1])}
NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twelve", "twenty", "fifty")
DATES = (
    ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
    ("january", "february", "april", "june", "july", "august", "september", "october", "november", "december"),
)
PLACES = ("Lisbon", "Ohio", "Nairobi", "Osaka", "Peru", "Leeds", "Alberta", "Mumbai")
PEOPLE = ("Alvarez", "Okafor", "Lindqvist", "Tanaka", "Moreau", "Novak", "Haddad")
NAME = re.compile(r"(?:\b(in|at|from|near|to) )?(?<=[a-z,:] )([A-Z][a-z]+(?: [A-Z][a-z]+)*)")
AUXILIARY = re.compile(r"\b(is|are|was|were|will|has|have|can|should|must|did|does)\b( not\b)?")


def twists(title: str, support: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    """Each kind of twist that `support` contradicts, with the twisted title."""
    stated = set(re.findall(r"\w+", support.lower()))

    def changed(match: re.Match[str], new: str, group: int = 0) -> str:
        return title[: match.start(group)] + new + title[match.end(group) :]

    for match in re.finditer(r"(?<![\w.,])\w+(?![.,]?\w)", title):
        if (word := match[0].lower()) not in stated:
            continue
        if dates := [date for kind in DATES if word in kind for date in kind if date not in stated]:
            yield "date", changed(match, _cased(rng.choice(dates), match[0]))
        elif re.fullmatch(r"(19|20)\d\d", word):
            yield "date", changed(match, str(int(word) - rng.randint(1, 9)))
        elif word.isdecimal():
            yield "number", changed(match, str(int(word) * rng.randint(2, 5) + 1))
        elif word in NUMBER_WORDS:
            yield "number", changed(match, _cased(rng.choice([w for w in NUMBER_WORDS if w != word]), match[0]))
        elif word in OPPOSITES and OPPOSITES[word] not in stated:
            yield "outcome", changed(match, _cased(OPPOSITES[word], match[0]))
    for match in NAME.finditer(title):
        kind, names = ("place", PLACES) if match[1] else ("person", PEOPLE)
        if match[2] in support and (others := [name for name in names if name.lower() not in stated]):
            yield kind, changed(match, rng.choice(others), 2)
    for match in AUXILIARY.finditer(title):
        if (predicate := keywords(title[match.end() :])[:1]) and predicate[0] in stated:
            yield "negation", changed(match, match[1] if match[2] else f"{match[1]} not")


def _cased(word: str, like: str) -> str:
    return word.capitalize() if like[0].isupper() else word
