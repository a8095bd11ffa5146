import random
import re
from collections import Counter

import pytest

from modeling_cife import InputError
from modeling_cife.data.twists import twists
from modeling_cife.evidence.text import plain
from modeling_cife.labels import Reason, Verdict
from modeling_cife.training.counterfactuals import make_counterfactuals, packaged_posts

TITLE = "Mayor says Rivera has won 12 seats in Boston"


def test_each_kind_of_twist_changes_one_stated_fact():
    found = dict(twists(TITLE, "Rivera won 12 seats here in Boston", random.Random(0)))
    assert found.pop("negation") == "Mayor says Rivera has not won 12 seats in Boston"
    changed = {kind: set(TITLE.split()) - set(title.split()) for kind, title in found.items()}
    assert changed == {"number": {"12"}, "outcome": {"won"}, "person": {"Rivera"}, "place": {"Boston"}}


def test_a_fact_that_the_clip_does_not_state_is_left_alone():
    assert list(twists(TITLE, "What a night this has been", random.Random(0))) == []


def test_counterfactuals_are_balanced_and_quote_only_what_is_there():
    posts = packaged_posts()[::10]
    examples = make_counterfactuals(posts, 50)
    assert Counter(example.reason for example in examples) == {
        Reason.NONE: 25,
        Reason.CD: 10,
        Reason.UNRELATED: 5,
        Reason.SV: 5,
        Reason.ST: 5,
    }
    honest = {post.title: post.clip for post in posts}
    for example in examples:
        case = example.case
        claim, quote = re.findall(r'"([^"]*)"', example.explanation)
        assert claim in plain(case.title)
        assert quote in plain(case.evidence[0].text)
        assert case.evidence[0] in case.clip.observations
        assert (honest.get(case.title) == case.clip) == (example.verdict == Verdict.CONSISTENT)


def test_a_kind_that_cannot_be_made_is_an_error():
    with pytest.raises(InputError, match="swapped"):
        make_counterfactuals(packaged_posts()[:1], 2, kinds=["swapped"])
