from conftest import answers
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.app.claims import marked, pieces
from modeling_cife.core.labels import Finding

TITLE = "WATCH: #AnaRuiz opens the new bridge, and resigns on Friday! 🎉"


def shown(answer):
    return [(claim["status"], marked(claim)) for claim in answer.claims(TITLE)]


def test_the_other_half_of_a_half_truth_has_the_status_that_it_is_given_alone():
    assert shown(*answers(TITLE, Finding.CONTRADICTED, "resigns")) == [
        ("supported", "#AnaRuiz opens the new bridge,"),
        ("contradicted", "and [resigns] on Friday!"),
    ]
    assert shown(*answers(TITLE, Finding.CONTRADICTED, "resigns", rest=Finding.NOT_FOUND))[0][0] == "not_found"


def test_a_date_that_the_video_leaves_open_is_a_claim_of_its_own():
    assert shown(*answers(TITLE, Finding.OPEN, "Friday!"))[1:] == [
        ("supported", "and resigns on Friday!"),
        ("not_found", "[Friday]"),
    ]


@given(st.sampled_from(Finding), st.sampled_from(Finding), st.sets(st.sampled_from(TITLE.split())))
def test_wrong_words_lie_in_their_claim_and_only_a_failed_claim_has_them(finding, rest, wrong):
    for claim in answers(TITLE, finding, *wrong, rest=rest)[0].claims(TITLE):
        assert "".join(text for text, _ in pieces(claim)) == claim["text"] == TITLE[slice(*claim["span"])]
        assert all(claim["span"][0] <= start < end <= claim["span"][1] for start, end in claim["wrong"])
        assert bool(claim["wrong"]) == (claim["status"] != "supported")
