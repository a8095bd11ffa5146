from conftest import asking
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.app.claims import marked, pieces
from modeling_cife.evidence.findings import Answer
from modeling_cife.labels import Finding
from modeling_cife.perception.observations import Clip

TITLE = "WATCH: #AnaRuiz opens the new bridge, and resigns on Friday! 🎉"
(QUESTION,) = asking(TITLE, Clip.from_text("I declare this bridge open.")).questions


def answer(question, finding, *wrong):
    return Answer(question, finding, [float(w.text in wrong) for w in question.claim.words], question.passages, 0.8)


def shown(first, rest=None):
    return [(claim["status"], marked(claim)) for claim in first.claims(TITLE, rest)]


def test_the_other_half_of_a_half_truth_has_the_status_that_it_is_given_alone():
    first = answer(QUESTION, Finding.CONTRADICTED, "resigns")
    assert first.remainder().claim.text == "Ana Ruiz opens the new bridge,"
    assert shown(first, answer(first.remainder(), Finding.SUPPORTED)) == [
        ("supported", "#AnaRuiz opens the new bridge,"),
        ("contradicted", "and [resigns] on Friday!"),
    ]
    assert shown(first, answer(first.remainder(), Finding.NOT_FOUND, "bridge,"))[0][0] == "not_found"


def test_a_date_that_the_video_leaves_open_is_a_claim_of_its_own():
    assert shown(answer(QUESTION, Finding.OPEN, "Friday!"))[1:] == [
        ("supported", "and resigns on Friday!"),
        ("not_found", "[Friday]"),
    ]


@given(st.sampled_from(Finding), st.lists(st.floats(0, 1), min_size=9, max_size=9))
def test_wrong_words_lie_in_their_claim_and_only_a_failed_claim_has_them(finding, wrongness):
    for claim in Answer(QUESTION, finding, wrongness, [], 0.8).claims(TITLE, None):
        assert "".join(text for text, _ in pieces(claim)) == claim["text"] == TITLE[slice(*claim["span"])]
        assert all(claim["span"][0] <= start < end <= claim["span"][1] for start, end in claim["wrong"])
        assert bool(claim["wrong"]) == (claim["status"] != "supported")
