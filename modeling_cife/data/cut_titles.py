"""The package's invented titles, with every clean cut model-labelled.

A run of words that can go stands in `[ ]`, or in `< >` where it crosses another. One that can stand alone is in `{ }`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from ..core.text import plain
from ..evidence.cutter import Cut
from .sources import split_of

BRACKETS = {"[]": Cut.GO, "<>": Cut.GO, "{}": Cut.STAND_ALONE}
BRACKET = re.compile(f"[{re.escape(''.join(BRACKETS))}]")


@dataclass(frozen=True)
class CutTitle:
    words: list[str]
    cuts: list[tuple[int, int, Cut]]  # with the first and the last word of each


def cut_titles(split: str) -> list[CutTitle]:
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    return [parse_cuts(line) for line in lines if split_of(line, 18, 2) == split]


def parse_cuts(line: str) -> CutTitle:
    cuts = []
    for (opening, closing), cut in zip(map(tuple, BRACKETS), BRACKETS.values(), strict=True):
        starts: list[int] = []
        for at, word in enumerate(line.split()):
            starts += [at] * word.count(opening)
            cuts += [(starts.pop(), at, cut) for _ in range(word.count(closing))]
    return CutTitle([plain(BRACKET.sub("", word)) for word in line.split()], cuts)
