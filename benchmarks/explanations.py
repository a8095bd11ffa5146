"""Measures the explanations and suggested titles of real posts and FakeVV rows that were not trained on.

python benchmarks/explanations.py DATA [--model M] [--split test] [--output FILE.jsonl]
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from judge import share
from rapidfuzz import fuzz
from tqdm import tqdm
from transformers import pipeline

from modeling_cife import TASK
from modeling_cife.core.text import letters
from modeling_cife.data.sources import Record, read_sources
from modeling_cife.data.titles import changed_spans
from modeling_cife.evaluation.attribution import misquoted
from modeling_cife.evaluation.invention import invented
from modeling_cife.perception.store import PREPARED_FOLDER

HEARD = 80  # of 100, since the speech misspells names

Pairs = list[tuple[Record, dict[str, Any]]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--split", default="test")
    parser.add_argument("--output", type=Path, help="every result, to be read")
    arguments = parser.parse_args()
    explain = pipeline(TASK, model=arguments.model)
    explain.processor.cache = PREPARED_FOLDER
    records = [
        record
        for record in read_sources(arguments.data)
        if record.split == arguments.split
        and (record.source == "posts" or (record.source, record.kind) == ("fakevv", "contradicted"))
    ]
    posts = [{"title": record.title, "video": record.video, "transcript": record.transcript} for record in records]
    pairs, free = (
        list(zip(records, tqdm(explain(iter(posts), **options), total=len(posts)), strict=True))
        for options in ({}, {"grounded": False, "suggest_title": False})
    )
    if arguments.output:
        lines = (
            {"title": r.title, "kind": r.kind, "source": r.source, "original": r.original} | own for r, own in pairs
        )
        arguments.output.write_text("".join(json.dumps(line) + "\n" for line in lines))

    print("| Contradicted titles that are caught | FakeVV | Real posts |\n|---|---|---|")
    caught = [
        [p for p in pairs if (p[0].source, p[0].kind, p[1]["verdict"]) == (source, "contradicted", "misleading")]
        for source in ("fakevv", "posts")
    ]
    for figure in (names_wrong_words, leads_with_real_words, suggests_a_title, restores_real_words):
        print(f"| {figure.__doc__} | {' | '.join(share([figure(*pair) for pair in own]) for own in caught)} |")
    print("\n| All explanations | With grounding | Without |\n|---|---|---|")
    for name, find in (
        ("An invented name or number", invented),
        ("A quotation that is not where it is said to be", misquoted),
    ):
        cells = (share([bool(find(record.title, result)) for record, result in own]) for own in (pairs, free))
        print(f"| {name} | {' | '.join(cells)} |")


def names_wrong_words(record: Record, result: dict[str, Any]) -> bool:
    """It quotes a changed word, and not the whole title"""
    quoted = [letters(text) for text in re.findall(r'"([^"]*)"', result["explanation"])]
    changed = [letters(word) for word in _changed_words(record.original, record.title)]
    whole = letters(re.sub(r"(\s#\w+)+\s*$", "", record.title))
    return bool(quoted) and any(word in quoted[0] for word in changed) and whole not in quoted


def leads_with_real_words(record: Record, result: dict[str, Any]) -> bool:
    """Its evidence has a word that was swapped out"""
    evidence = letters(result["evidence"][0]["text"])
    return any(fuzz.partial_ratio(letters(word), evidence) >= HEARD for word in _real_words(record))


def suggests_a_title(_: Record, result: dict[str, Any]) -> bool:
    """A title is suggested"""
    return result["suggested_title"] is not None


def restores_real_words(record: Record, result: dict[str, Any]) -> bool:
    """It has a real word back, and none that was swapped in"""
    words = set(re.findall(r"\w+", (result["suggested_title"] or "").lower()))
    false = {word.lower() for word in _changed_words(record.original, record.title)}
    false -= set(re.findall(r"\w+", (record.original or "").lower()))
    return words.isdisjoint(false) and not words.isdisjoint(word.lower() for word in _real_words(record))


def _real_words(record: Record) -> list[str]:
    words = _changed_words(record.title, record.original or "")
    return [word for word in words if len(word) > 2] or words


def _changed_words(original: str | None, title: str) -> list[str]:
    return [word for a, b in changed_spans(original or "", title) for word in re.findall(r"\w+", title[a:b])]


if __name__ == "__main__":
    main()
