from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.evidence.claims import MAX_WORDS, find_claims


@pytest.mark.parametrize(
    ("title", "claims"),
    [
        ("WATCH: Mayor opens the new bridge | CNN", ["Mayor opens the new bridge"]),
        ("🚨 BREAKING: Dam bursts - BBC News", ["Dam bursts"]),
        ("Storm hits the coast | 40 people dead", ["Storm hits the coast", "40 people dead"]),
        ("#GretaLee talks about her new film #fyp #movies", ["Greta Lee talks about her new film"]),
        ("#gretalee arrives at the #goldenglobes #fyp #redcarpet", ["gretalee arrives at the goldenglobes"]),
        ("Coach loses his voice 😳 (via @Some Team) #nfl", ["Coach loses his voice"]),
        ("Crowd sings along 🎥: Somebody via X https://example.org/a", ["Crowd sings along"]),
        ("THE OWLS ARE CHAMPIONS! #hockey", ["The Owls Are Champions!"]),
        ("He hit the post 😭 The crowd went home", ["He hit the post", "The crowd went home"]),
        ("Dr. Ames visits Ft. Myers. Did she stay?", ["Dr. Ames visits Ft. Myers.", "Did she stay?"]),
        ('"I quit. For good!" Mayor walks out', ["'I quit. For good!' Mayor walks out"]),
        ("Watch thieves strike again", ["Watch thieves strike again"]),
        ("#fyp #viral 🔥🔥", []),
        ("?!", []),
    ],
)
def test_what_a_title_claims(title, claims):
    assert [claim.text for claim in find_claims(title)] == claims


def test_quotations_are_told_from_apostrophes():
    title = "Mayor's aide: 'we won't go back' and “not now, not ever”"
    assert [title[start:end] for start, end in find_claims(title)[0].quoted] == [
        "we won't go back",
        "not now, not ever",
    ]


@pytest.mark.parametrize(
    ("title", "clauses"),
    [("Mayor opens the bridge and resigns on the spot", 2), ("Old friends Tom and Jerry share a stage", 1)],
)
def test_clauses_are_told_from_names(title, clauses):
    assert len(set(find_claims(title)[0].clauses)) == clauses


PIECES = ["Mayor", "quits", ". ", "! ", " ", " ", "\n", '"', "#Tag", "#fyp", "@a", "🔥", "|", "(via @x)", "ﬁ", "\u200b"]


@given(st.lists(st.one_of(st.sampled_from(PIECES), st.text(max_size=3)), max_size=60).map("".join))
def test_words_lie_in_order_in_the_title_as_given(title):
    words = [word for claim in find_claims(title) for word in claim.words]
    assert all(word.text and 0 <= word.start < word.end <= len(title) for word in words)
    assert all(first.end <= second.start for first, second in pairwise(words))


@given(st.integers(1, 400), st.integers(1, 200))
def test_a_long_post_is_judged_whole_in_few_claims(sentences, length):
    title = (("Word " * length).strip() + ". ") * sentences
    claims = find_claims(title := title[:5000])
    assert sum(len(claim.words) for claim in claims) == len(title.split())
    assert len(claims) <= 48
    assert max(len(claim.words) for claim in claims) <= MAX_WORDS
