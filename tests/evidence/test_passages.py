import textwrap

import pytest
from conftest import SAMPLE
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.evidence.claims import find_claims
from modeling_cife.evidence.echoes import less_echoes
from modeling_cife.evidence.examiner import Examiner
from modeling_cife.evidence.passages import choose_passages
from modeling_cife.evidence.quotations import find_quotations
from modeling_cife.evidence.similarity import Meanings
from modeling_cife.perception.observations import Clip, Observation
from modeling_cife.perception.perceiver import SENSES, Perceiver
from modeling_cife.runtime import pretrained

TITLE = "Coach praises his rookie keeper and announces that he will retire in June #hockey"
SPEECH = [
    Observation("speech", "We wrote it long ago.", 0, 2),
    Observation("speech", "It wasn't a perfect document, of course.", 2, 5),
    Observation("speech", "But we made it better.", 5, 7),
]


def screen_left(title, *blocks):
    clip = Clip(screen=[Observation("screen", text, 0, 1) for text in blocks])
    return [seen.text for seen in less_echoes(clip, title, find_claims(title)).screen]


@given(st.integers(12, 200), st.sampled_from([str, str.upper, lambda line: line.replace(" ", "").replace("l", "I", 1)]))
def test_a_burnt_in_title_is_no_evidence_however_it_wraps(width, misread):
    lines = [misread(line) for line in textwrap.wrap(TITLE, width)]
    assert screen_left(TITLE, "\n".join([*lines, "Owls beat the Foxes"])) == ["Owls beat the Foxes"]


@pytest.mark.parametrize(
    ("title", "banner"),
    [
        ("Actress arrives in a red gown at the Golden Globes", "GOLDEN GLOBES"),
        ("Astronaut set to become the oldest woman in space", "WHITSON TO BE OLDEST WOMAN IN SPACE"),
        ("Flood closes 40 roads in the north", "Flood closes 12 roads in the north"),
        ("Mayor will resign after the flood inquiry", "Mayor will not resign after the flood inquiry"),
        ("Lakers beat the Nuggets in overtime thriller", "Lakers beat the Celtics in overtime thriller"),
    ],
)
def test_a_sign_or_banner_that_shares_words_with_the_title_is_evidence(title, banner):
    assert screen_left(title, banner) == [banner]


def test_a_caption_that_reads_the_title_out_is_no_evidence():
    caption = Observation("footage", f"A man at a desk, with the text '{TITLE[:50]}' above him.", 0, 1)
    assert less_echoes(Clip(footage=[caption]), TITLE, find_claims(TITLE)).description == "A man at a desk."


def test_a_caption_that_nothing_bears_out_is_left_out():
    shots = Perceiver()(SAMPLE, SENSES.keys() - {"shots"}).shots
    right, wrong = (Observation("footage", text, 0, 1) for text in ("A rocket on its launch pad.", "A horse's ear."))
    assert Examiner().admit("Launch", [], Clip(footage=[right, wrong], shots=shots))[0].footage == [right]


def test_the_passages_of_a_long_video_fit_and_come_from_anywhere_in_order():
    filler = " ".join(f"Item {number} concerns the library budget." for number in range(150))
    clip = Clip.from_text(f"Okafor spoke first. {filler} The old bridge will close.")
    chosen = choose_passages("Okafor says the bridge closes", clip, Meanings("", clip, pretrained.MINILM), 40)
    assert (chosen[0], chosen[-1]) == (clip.speech[0], clip.speech[-1])
    assert sum(len(seen.text.split()) for seen in chosen) <= 40


@pytest.mark.parametrize(
    ("quoted", "around", "is_heard"),
    [
        ("a perfect document", [1], True),
        ("A PURFECT documnet!", [1], True),
        ("of course, but we made it better", [1, 2], True),
        ("We wrote it … made it better", [0, 2], True),
        ("I will tear it up tomorrow", None, False),
    ],
)
def test_a_quotation_is_found_with_its_whole_sentence(quoted, around, is_heard):
    (found,) = find_quotations(quoted, ((0, len(quoted)),), SPEECH)
    assert (found.match > 0.8) == is_heard
    assert not is_heard or found.around == tuple(SPEECH[place] for place in around)


def test_speech_that_is_only_a_scrap_of_a_quotation_does_not_confirm_it():
    quoted = "thank you for nothing, you liars"
    assert find_quotations(quoted, ((0, len(quoted)),), [Observation("speech", "Thank you.")])[0].match < 0.7
