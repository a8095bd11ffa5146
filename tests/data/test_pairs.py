from collections import defaultdict

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife import InputError
from modeling_cife.data.pairs import make_pairs
from modeling_cife.data.sources import read_sources
from modeling_cife.data.tampering import tamper
from modeling_cife.data.titles import KINDS, Titled, changed_spans, written_titles
from modeling_cife.perception.observations import Clip, Shot

POSTS = [
    Titled(title, Clip.from_text(speech))
    for title, speech in (
        (
            "Sarah Lindqvist reopens 12 schools in Norway. #news",
            "I am Sarah Lindqvist. We will not close these 12 schools.",
        ),
        ("Canada beats Sweden after a late penalty kick", "Sweden had no answer, and Canada take the cup on Monday."),
        ("Pedro Alvarez visits flooded farms in Portugal", "The water came up in the night, and we lost the harvest."),
    )
]


def made(kind):
    return [pair for seed in range(8) for pair in make_pairs(POSTS, 3, [kind], seed)]


def marks(post):
    return [post.title[start:end] for start, end in post.wrong]


def test_a_swapped_name_is_contradicted_only_if_the_true_one_is_heard():
    heard, unheard = made("heard_name"), made("unheard_name")
    assert {pair.clip.transcript for pair in heard} == {post.clip.transcript for post in POSTS[:2]}
    assert all(pair.kind == "contradicted" and marks(pair)[0] not in pair.clip.transcript for pair in heard)
    assert {pair.kind for pair in unheard} == {"unheard_swap"}
    assert all("Sarah Lindqvist" in pair.title for pair in unheard if pair.clip == POSTS[0].clip)


def test_other_edits_keep_the_titles_form():
    assert made("roles")[0].title == "Sweden beats Canada after a late penalty kick"
    added = next(pair for pair in made("added_clause") if pair.clip == POSTS[0].clip)
    assert added.title == "Sarah Lindqvist reopens 12 schools in Norway after a late penalty kick. #news"
    assert (added.kind, marks(added)) == ("not_found", ["after a late penalty kick"])
    assert all(pair.kind == "contradicted" and marks(pair)[0].isdecimal() for pair in made("fact"))
    assert {(pair.kind, "not" in pair.title) for pair in made("cut_quotation")} == {
        ("contradicted", False),
        ("supported", True),
    }
    assert all(pair.title in [post.title for post in POSTS] and pair not in POSTS for pair in made("misheard_name"))


@given(st.lists(st.sampled_from("abcdefgh"), unique=True, min_size=1), st.data())
def test_the_word_that_was_changed_is_the_one_marked(words, data):
    place = data.draw(st.integers(0, len(words) - 1))
    title = " ".join([*words[:place], "new", *words[place + 1 :]])
    assert [title[start:end] for start, end in changed_spans(" ".join(words), title)] == ["new"]


def test_the_written_posts_are_well_formed_and_split_by_post():
    train, validation = written_titles("train"), written_titles("validation")
    assert len(train) > 5 * len(validation) > 0
    assert {tuple(post.clip.observations) for post in train}.isdisjoint(tuple(p.clip.observations) for p in validation)
    for post in train + validation:
        assert post.kind in KINDS
        assert all(0 <= start < end <= len(post.title) for start, end in post.wrong or ())


def test_no_video_or_document_is_in_two_splits(shared):
    splits = defaultdict(set)
    for record in read_sources(shared):
        splits[record.video or record.transcript].add(record.split)
    assert {len(found) for found in splits.values()} == {1}


def test_a_folder_without_data_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds none of"):
        read_sources(tmp_path)


def test_a_splice_keeps_the_videos_length_and_its_speech():
    filmed = [
        Titled("A title", Clip(p.clip.speech, shots=[Shot(0, 9, torch.eye(3)[[i] * 4])])) for i, p in enumerate(POSTS)
    ]
    for post in (post for post in tamper(filmed) if post.kind == "spliced"):
        assert sum(shot.end - shot.start for shot in post.clip.shots) == pytest.approx(9)
        assert len(torch.cat([shot.embeddings for shot in post.clip.shots]).unique(dim=0)) == 2
        assert post.clip.speech in [own.clip.speech for own in POSTS]
