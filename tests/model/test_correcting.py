from unittest.mock import Mock

import pytest
import torch
from conftest import asking

from modeling_cife.core.labels import Finding, Part, Point
from modeling_cife.encoding.passage_words import PassageWord
from modeling_cife.model.briefing import Choice
from modeling_cife.model.correcting import completed, corrected, elected, whole_name, with_repeated
from modeling_cife.model.judge import JudgeOutput
from modeling_cife.perception.observations import Clip


@pytest.mark.parametrize(
    ("wrong", "correction", "expected"),
    [
        ("ten years", "two", "two years"),
        ("old tunnel", "bridge", "old bridge"),
        ("ten weeks", "two", "two"),
        ("ten years", "five", "five"),
    ],
)
def test_a_correction_keeps_the_marked_words_that_were_right(wrong, correction, expected):
    assert completed(wrong, correction, "They close the old bridge for two years.") == expected


@pytest.mark.parametrize(
    ("title", "marked", "correction", "expected"),
    [
        ("Kim, Alex Rodriguez, Travis and others arrive", 1, "Derek Jeter", "Alex Rodriguez,"),
        ("Kim, Alex Rodriguez, Travis and others arrive", 2, "Derek Jeter", "Alex Rodriguez,"),
        ("Ohio's Coach Alex Rodriguez arrives", 3, "Derek Jeter", "Alex Rodriguez"),
        ("The Alex Rodriguez story", 1, "Derek Jeter", "Alex Rodriguez"),
        ("Derek Rodriguez arrives", 1, "Jeter", "Rodriguez"),
        ("Rodriguez Arrives Late", 0, "Derek Jeter", "Rodriguez"),
    ],
)
def test_a_full_name_replaces_all_of_another(title, marked, correction, expected):
    words = whole_name(title.split(), range(marked, marked + 1), correction, "There is coach Derek Jeter.")
    assert " ".join(title.split()[words.start : words.stop]) == expected


@pytest.mark.parametrize(
    ("marked", "correction", "expected"),
    [(1, "New York", range(2)), (2, "skiing accident", range(2, 4)), (0, "Old", range(1)), (3, "", range(3, 4))],
)
def test_a_correction_takes_in_the_neighbours_that_it_repeats(marked, correction, expected):
    assert with_repeated(["New", "Jersey", "car", "accident."], range(marked, marked + 1), correction) == expected


@pytest.mark.parametrize(
    ("wrong", "beams", "marks", "expected"),
    [
        ("Peru's", {"Chile's": 0.5, "Colombia's": 0.3}, {"in": 0, "Colombia,": 0.9, "Chile": 0.1}, "Colombia's"),
        ("Berlin", {"Tokyo": 0.5}, {"Tokyo": 0.1, "Leeds": 0.3}, None),
        ("hard", {"simple": 0.9}, {"easy": 0.2}, "simple"),
        ("Biden's", {"Biden's": 0.9}, {"many": 0, "donald": 0.6, "trump,": 0.9, "policies": 0.1}, "Donald Trump's"),
        ("$100k", {}, {"ten": 0.9, "thousand": 0.7, "or": 0, "five": 0.8}, "ten thousand"),
        ("Leeds", {"Leeds": 0.9}, {}, None),
    ],
)
def test_the_decoder_and_the_judge_elect_a_correction_together(wrong, beams, marks, expected):
    marks = [(PassageWord(text, 0, slice(0)), mark) for text, mark in marks.items()]
    assert elected(wrong, list(beams.items()), marks) == expected


@pytest.mark.parametrize(("mark", "expected"), [(0.1, "two"), (0.9, "")])
def test_a_correction_that_the_judge_then_marks_is_dropped(make_model, processor, mark, expected):
    post = processor.encode(asking("Bridge shut for ten years", Clip.from_text("It is shut for two years.")))
    post |= {"objects": torch.zeros(0), "findings": torch.tensor([Finding.CONTRADICTED])}
    post["instead_scores"] = torch.zeros(post["claim_ids"].shape)
    read = JudgeOutput(None, torch.eye(len(Finding))[None, [Finding.SUPPORTED]], torch.full((1, 1, 5), mark))
    choice, judge = Choice(Point.CONTRADICTED, 0, 0, {Part.WRONG: (0, range(3, 4))}), Mock(read=lambda *_: read)
    assert corrected(make_model().config, judge, choice, post, [("two", 0.9)]).correction == expected
