"""Examples for the decoder, made from titles whose wrong words and deciding passage are known."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

from ..core.labels import Part, Point
from ..core.text import find_words, letters, plain
from ..evidence.case import Case
from ..evidence.claims import NOT_A_WORD, Claim, Word, find_claims
from ..perception.observations import Observation
from .corrections import with_right_words
from .examples import Example, constructed, correction
from .titles import Titled

# Correcting is the one part of the decoder's work that is not copying, and takes the longest to learn.
TASKS = (
    *("correction", "contradicted", "not_found", "correction", "contradicted", "open", "correction", "not_found"),
    *("contradicted", "correction", "supported", "correction", "suspected", "no_claim", "correction"),
)
SUPPLIED_SHARE, SUBTITLED_SHARE = 0.2, 0.08


def explain_titles(titles: Sequence[Titled], count: int, seed: int = 0) -> list[Example]:
    """Up to `count` examples. A title with times keeps them, and any other gets random ones or counts as supplied."""
    rng, titles = random.Random(seed), with_right_words(titles)

    def stream(task: str) -> Iterator[Example]:
        kind = "contradicted" if task in ("correction", "suspected") else task
        posts = [post for post in titles if post.kind == kind or (post.kind, task) == ("unsupported", "correction")]
        for post in rng.sample(posts, len(posts)):
            yield from _examples(task, post, rng)

    streams = {task: stream(task) for task in TASKS}
    made = (next(streams[task], None) for task in islice(cycle(TASKS), count * len(TASKS)))
    return list(islice(filter(None, made), count))


def _examples(task: str, post: Titled, rng: random.Random) -> Iterator[Example]:
    claims, passages, right = find_claims(post.title), post.clip.observations, post.right
    marked = [(claim, run) for claim in claims if (run := _first_run(claim, post))]
    saying = [seen for seen in passages if right and letters(right) in letters(seen.text)]
    lead = post.deciding if post.deciding in saying or not saying else saying[0]
    if not (claims and passages) or (task not in ("supported", "no_claim") and not marked) or (post.wrong and not lead):
        return
    claim, run = marked[0] if marked else (claims[0], [])
    case = Case(post.title[slice(*claim.span)], post.clip, [_placed(lead or rng.choice(passages), rng)])
    words, holds = _typed(post, run), _typed(post, _other_clauses(claim, run, claims))
    holding = {Part.HOLDS: holds} if holds and rng.random() < 0.8 else {}
    if task == "correction":
        # The marks may take in a word's ending, or punctuation, which then belong to the correction too.
        if right and post.wrong and (saying or right.islower()):
            whole = post.title[run[0].start : post.wrong[0][0]] + right + post.title[post.wrong[0][1] : run[-1].end]
            yield correction(case, words, plain(whole).strip(NOT_A_WORD))
    elif task == "contradicted":
        said = right and find_words(right, plain(case.evidence[0].text))
        parts = {Part.WRONG: words} | ({Part.INSTEAD: said[0]} if said else {})
        # The decoder is told which part holds. So any will do to learn from.
        extra, some = _any_run(Part.UNCONFIRMED, post, claim, rng), holding or _any_run(Part.HOLDS, post, claim, rng)
        yield constructed(
            case, Point.CONTRADICTED, parts | rng.choice([{Part.REST: "matches"}, {}, some, extra, some | extra])
        )
    elif task == "suspected":
        yield constructed(case, Point.MAY_CONFLICT, {Part.WRONG: words})
    elif task == "not_found":
        holding = holding or rng.choice([{}, _any_run(Part.HOLDS, post, claim, rng)])
        yield constructed(case, Point.MISSING, holding | {Part.UNCONFIRMED: words})
    else:
        yield constructed(
            case, Point.NO_CLAIM if task == "no_claim" else Point.FITS, {Part.UNCONFIRMED: words} if words else {}
        )


def _any_run(part: Part, post: Titled, claim: Claim, rng: random.Random) -> dict[Part, str]:
    first, end = sorted(rng.sample(range(len(claim.words) + 1), 2))
    return {part: _typed(post, list(claim.words[first:end]))}


def _first_run(claim: Claim, post: Titled) -> list[Word]:
    return [word for word in claim.words if word.is_in((post.wrong or ())[:1])]


def _other_clauses(claim: Claim, run: list[Word], claims: list[Claim]) -> list[Word]:
    """The longest clause or sentence that has none of the run, or else the words before it."""
    others = [words for words in claim.clause_words if set(words).isdisjoint(run)] + [
        list(c.words) for c in claims if c != claim
    ]
    before = [word for word in claim.words if run and word.start < run[0].start]
    return max(others, key=len, default=before * (len(before) > 3))


def _typed(post: Titled, words: list[Word]) -> str:
    return plain(post.title[words[0].start : words[-1].end]) if words else ""


def _placed(seen: Observation, rng: random.Random) -> Observation:
    if seen.start is not None:
        return seen
    draw, start = rng.random(), rng.random() * rng.choice([10, 30, 60, 60, 200, 1500, 7000])
    if draw < SUPPLIED_SHARE and seen.source != "screen":
        return replace(seen, is_supplied=True)
    is_subtitle = seen.source == "speech" and draw < SUPPLIED_SHARE + SUBTITLED_SHARE
    return replace(seen, start=start, end=start + 3, is_supplied=is_subtitle)
