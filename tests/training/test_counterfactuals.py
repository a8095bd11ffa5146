import random
from collections import Counter

import pytest

from modeling_cife import InputError
from modeling_cife.core.labels import Point, Reason, Verdict
from modeling_cife.data.explained_titles import explain_titles
from modeling_cife.data.titles import written_titles
from modeling_cife.data.twists import twists
from modeling_cife.evaluation.attribution import misquoted
from modeling_cife.evidence.case import UNNAMED_SCENE
from modeling_cife.evidence.findings import as_evidence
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
        evidence = [as_evidence(seen) for seen in case.evidence[:1]]
        assert misquoted(case.title, {"explanation": example.explanation, "evidence": evidence}) == []
        assert case.evidence[0] in case.clip.observations or case.evidence[0].text == UNNAMED_SCENE
        assert (honest.get(case.title) == case.clip) == (example.verdict == Verdict.CONSISTENT)


def test_a_kind_that_cannot_be_made_is_an_error():
    with pytest.raises(InputError, match="swapped"):
        make_counterfactuals(packaged_posts()[:1], 2, kinds=["swapped"])


def test_titles_with_marked_words_give_true_explanations_and_corrections():
    titles = written_titles("validation")
    examples = explain_titles(titles, 300)
    for example in examples:
        result = {"explanation": example.explanation, "evidence": [as_evidence(example.case.evidence[0])]}
        assert misquoted(example.case.title, result) == []
    corrections = [example for example in examples if example.case.brief.point == Point.CORRECTION]
    assert len(corrections) > 100
    assert not any(example.explanation in example.case.brief.parts.values() for example in corrections)
