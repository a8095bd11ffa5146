"""Minimal pairs: an honest title with one thing changed, so that only the clip tells the two apart.

A name is swapped both where it is heard and where it is not. Without the second kind, a judge could score by spotting
the edit instead of comparing.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice, pairwise
from typing import Any

import torch
from rapidfuzz import fuzz
from transformers import AutoModelForTokenClassification, pipeline

from ..core.text import letters
from ..evidence.claims import Span, find_claims
from ..perception.embeddings import embed_sentences
from ..perception.observations import Observation
from ..runtime import pretrained
from .titles import Titled, changed_spans
from .twists import twists

EVERY_PAIR = (
    *("heard_name", "unheard_name", "fact", "heard_name", "misheard_name", "unheard_name", "heard_name", "roles"),
    *("added_clause", "invented_quotation", "true_quotation", "cut_quotation", "unrelated", "vague"),
)
HEARD_ABOVE, UNHEARD_BELOW = 90, 70  # of 100. A name between the two may have been misheard, and is left alone.
UNRELATED_BELOW = 0.12
ONE_WAY = re.compile(r" (beat|defeat|sue|attack|accuse|fire|replace|invade|criticize|blame|warn|endorse|slam)(s|e?d)? ")
DENIAL = re.compile(r"(?:\bnot|\bnever|n't) ((?:[\w']+ ){2,6}[\w']+)")
MISHEARD = (("ph", "f"), ("c", "k"), ("y", "i"), ("i", "e"), ("o", "u"), ("a", "e"), ("s", "z"), ("v", "b"), ("e", "a"))
VAGUE = (
    *("Wait for the end", "This is everything", "I can't stop watching", "Thoughts?", "No words", "Sound on", "Wow"),
    *("You have to see this", "Tag someone who needs this", "Follow for part 2", "So true", "Share this everywhere"),
)

Name = tuple[str, Span]  # its kind and its place


def make_pairs(posts: Sequence[Titled], count: int, kinds: Sequence[str] = EVERY_PAIR, seed: int = 0) -> list[Titled]:
    """Up to `count` edits of honest posts, cycling through `kinds`. No post gets one kind of edit twice."""
    maker = _Maker(posts, random.Random(seed))
    streams = {kind: maker.make(kind) for kind in dict.fromkeys(kinds)}
    made = (next(streams[kind], None) for kind in islice(cycle(kinds), count * len(kinds)))
    return list(islice(filter(None, made), count))


class _Maker:
    def __init__(self, posts: Sequence[Titled], rng: random.Random) -> None:
        self.posts, self.rng = [post for post in posts if post.clip.observations and find_claims(post.title)], rng

    def make(self, kind: str) -> Iterator[Titled]:
        for post in self.rng.sample(self.posts, len(self.posts)):
            if options := list(getattr(self, kind)(post)):
                yield replace(self.rng.choice(options), source=f"{post.source} pairs")

    def heard_name(self, post: Titled) -> Iterator[Titled]:
        for kind, span, match, passage in self._heard(post):
            if match >= HEARD_ABOVE and (other := self._other_name(post, kind, span)):
                yield _edit(post, span, other, "contradicted", passage)

    def unheard_name(self, post: Titled) -> Iterator[Titled]:
        for kind, span, match, _ in self._heard(post):
            if match < UNHEARD_BELOW and (other := self._other_name(post, kind, span)):
                yield replace(_edit(post, span, other, "unheard_swap"), wrong=None)

    def misheard_name(self, post: Titled) -> Iterator[Titled]:
        """The title stays, and the speech spells its name as a recogniser might."""
        for _, span, _, _ in self._heard(post):
            name = post.title[slice(*span)].split()[-1]
            if len(name) > 4 and name in post.clip.transcript and (slips := [s for s in MISHEARD if s[0] in name[1:]]):
                misheard = name[0].lower() + name[1:].replace(*self.rng.choice(slips))
                speech = [replace(seen, text=seen.text.replace(name, misheard)) for seen in post.clip.speech]
                yield replace(post, clip=replace(post.clip, speech=speech), deciding=None)

    def roles(self, post: Titled) -> Iterator[Titled]:
        heard = [span for _, span, match, _ in self._heard(post) if match >= HEARD_ABOVE]
        for (start, first_end), (second_start, end) in pairwise(heard):
            if ONE_WAY.fullmatch((verb := post.title[first_end:second_start]).lower()):
                turned = post.title[second_start:end] + verb + post.title[start:first_end]
                yield _edit(post, (start, end), turned, "contradicted")

    def fact(self, post: Titled) -> Iterator[Titled]:
        """A number, a date, an outcome or a negation."""
        for passage in post.clip.observations:
            for kind, title in twists(post.title, passage.text, self.rng):
                if kind not in ("person", "place"):
                    yield Titled(title, post.clip, "contradicted", changed_spans(post.title, title), passage)

    def added_clause(self, post: Titled) -> Iterator[Titled]:
        if self._clauses and (clause := self.rng.choice(self._clauses)) not in post.title:
            yield _add(post, f" {clause.title() if post.title.istitle() else clause}", "not_found")

    def invented_quotation(self, post: Titled) -> Iterator[Titled]:
        for _, words in self._phrases(self._other(post)):
            if words not in post.clip.transcript:
                yield _add(post, f': "{words}"', "not_found")

    def true_quotation(self, post: Titled) -> Iterator[Titled]:
        for passage, words in self._phrases(post):
            if not DENIAL.search(passage.text):
                yield replace(_add(post, f': "{words}"', post.kind), wrong=None, deciding=None)

    def cut_quotation(self, post: Titled) -> Iterator[Titled]:
        """Words cut out of a denial, or else the same with the denial left in."""
        lead_in = self.rng.choice(["Speaker: ", "On camera: ", "In their own words: ", "", ""])
        for passage in post.clip.speech:
            if denial := DENIAL.search(passage.text):
                before = passage.text[: denial.start(1)].split()[-3:]
                whole, cut = (f'{lead_in}"{" ".join([*words, denial[1]])}"' for words in (before, []))
                yield Titled(whole, post.clip, "supported", None, passage)
                yield Titled(cut, post.clip, "contradicted", ((len(lead_in), len(cut)),), passage)

    def unrelated(self, post: Titled) -> Iterator[Titled]:
        """A title that says little, or a scrap of speech, could go with anything."""
        other, texts = self._other(post), [seen.text for seen in post.clip.observations]
        if len(other.title.split()) >= 6 and len(" ".join(texts).split()) >= 25:
            meanings = embed_sentences([other.title, post.title, *texts], pretrained.MINILM)
            if (meanings[1:] @ meanings[0]).max() < UNRELATED_BELOW:
                yield Titled(other.title, post.clip, "unrelated", ((0, len(other.title)),))

    def vague(self, post: Titled) -> Iterator[Titled]:
        yield Titled(self.rng.choice(VAGUE), post.clip, "no_claim")

    def _other(self, post: Titled) -> Titled:
        return self.rng.choice([other for other in self.posts if other.clip is not post.clip] or [post])

    def _phrases(self, post: Titled) -> Iterator[tuple[Observation, str]]:
        for passage in post.clip.speech:
            if len(words := passage.text.split()) >= 5:
                yield passage, " ".join(words[-self.rng.randint(4, 9) :]).strip(".,!?")

    def _heard(self, post: Titled) -> Iterator[tuple[str, Span, float, Observation]]:
        """Each name of the title, with how well its longest word is heard, and where."""
        for kind, span in self._names[post.title]:
            word = letters(max(post.title[slice(*span)].split(), key=len))
            matches = {seen: fuzz.partial_ratio(word, letters(seen.text)) for seen in post.clip.observations}
            if len(word) > 3:
                yield kind, span, max(matches.values()), max(matches, key=matches.__getitem__)

    def _other_name(self, post: Titled, kind: str, span: Span) -> str | None:
        known = letters(" ".join([post.title, *(seen.text for seen in post.clip.observations)]))
        name = self.rng.choice(self._pools[kind, len(post.title[slice(*span)].split())])
        return None if any(letters(word) in known for word in name.split()) else name

    @cached_property
    def _names(self) -> dict[str, list[Name]]:
        model = pretrained.load_model(AutoModelForTokenClassification, pretrained.NAME_FINDER, "cpu", torch.float32)
        tokenizer = pretrained.load_preprocessor(pretrained.NAME_FINDER)
        finder: Any = pipeline(
            "token-classification", model, tokenizer=tokenizer, aggregation_strategy="first", device="cpu"
        )
        titles = sorted({post.title for post in self.posts}, key=lambda title: (len(title), title))
        return {
            title: [(name["entity_group"], (name["start"], name["end"])) for name in names if name["score"] > 0.9]
            for title, names in zip(titles, finder(titles, batch_size=16), strict=True)
        }

    @cached_property
    def _pools(self) -> dict[tuple[str, int], list[str]]:
        """The titles' names by kind and number of words. Each is as likely to be put in as to be taken out."""
        pools = defaultdict(list)
        for title, names in self._names.items():
            for kind, (start, end) in names:
                pools[kind, len(title[start:end].split())].append(title[start:end])
        return pools

    @cached_property
    def _clauses(self) -> list[str]:
        found = (
            re.search(r"\b(?:after|because|while|despite|amid)( [\w'-]+){3,9}(?=\W*$)", p.title) for p in self.posts
        )
        return [clause[0] for clause in found if clause]


def _edit(post: Titled, span: Span, new: str, kind: str, deciding: Observation | None = None) -> Titled:
    start, end = span
    return Titled(post.title[:start] + new + post.title[end:], post.clip, kind, ((start, start + len(new)),), deciding)


def _add(post: Titled, words: str, kind: str) -> Titled:
    """At the end of the last sentence, before its full stop and its hashtags."""
    end = len(post.title[: find_claims(post.title)[-1].span[1]].rstrip(".!?"))
    return replace(_edit(post, (end, end), words, kind), wrong=((end + 1, end + len(words)),))
