import pytest
from conftest import asking
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.app.claims import marked, pieces
from modeling_cife.core.labels import Finding
from modeling_cife.core.text import letters
from modeling_cife.evidence.claims import find_claims
from modeling_cife.evidence.findings import Answer, Outcome
from modeling_cife.evidence.suggestions import shortened, with_correction
from modeling_cife.perception.observations import Clip

TITLE = "WATCH: #AnaRuiz opens the new bridge, and resigns on Friday! 🎉"
QUOTING = "Mayor calls bridge 'a gift to the town' at opening as crowds cheer."


def answers(title, finding, *wrong, rest=Finding.SUPPORTED):
    """Every sentence and clause without a `wrong` word has the finding `rest`."""
    found = []
    for question in asking(title, Clip()).questions:
        words = {word for word in question.claim.words if word.text in wrong}
        in_rest = {word for clause in question.claim.clause_words if words.isdisjoint(clause) for word in clause}
        found.append(Answer(question, Outcome(finding, []), Outcome(rest, []), in_rest, words, 0.8))
    return found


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


@pytest.mark.parametrize(
    ("title", "wrong", "left"),
    [
        (TITLE, "resigns", "WATCH: #AnaRuiz opens the new bridge! 🎉"),
        (TITLE, "opens", None),
        ("Dam bursts near the town. Mayor flees. #fyp", "flees.", "Dam bursts near the town. #fyp"),
        ("Mayor opens new bridge in Leeds amid angry protests.", "angry", "Mayor opens new bridge in Leeds."),
        ("New York is bracing for a storm", "storm", None),
        ("Mayor opens the red bridge", "red", None),
        ("Families wait after the South Korea plane crash", "crash", None),
    ],
)
def test_only_what_can_go_whole_is_cut_from_a_title(title, wrong, left):
    assert next(shortened(title, answers(title, Finding.NOT_FOUND, wrong), True), None) == left


@pytest.mark.parametrize(
    ("title", "wrong", "correction", "left"),
    [
        ("Police chief speaks about Leeds factory fire.", "Police chief speaks", "Leeds", "Leeds factory fire."),
        ("Dam bursts as rescue teams arrive", "bursts", "rescue", "Rescue teams arrive"),
        ("Leeds council opens the new bridge", "opens", "Leeds", None),
    ],
)
def test_a_corrected_title_is_cut_down_around_its_correction(title, wrong, correction, left):
    span = (start := title.index(correction)), start + len(correction)
    assert next(shortened(title, answers(title, Finding.NOT_FOUND, *wrong.split()), True, span), None) == left


@given(st.sets(st.sampled_from(QUOTING.split()), min_size=1), st.sampled_from(find_claims(QUOTING)[0].words))
def test_a_cut_title_keeps_its_correction_and_its_quotations_whole(wrong, correction):
    for left in shortened(
        QUOTING, answers(QUOTING, Finding.NOT_FOUND, *wrong), True, (correction.start, correction.end)
    ):
        assert correction.text.strip("',.").lower() in left.lower()
        assert left.count("'") in (0, 2)
        assert left[1:-1] in QUOTING


@pytest.mark.parametrize(
    ("title", "place", "right", "corrected"),
    [
        ("Storm hits (Leeds), police say", 2, "York", "Storm hits (York), police say"),
        ("Cheers for #AnaRuiz tonight", 2, "Eva Lee", "Cheers for #EvaLee tonight"),
        ("STORM HITS LEEDS", 2, "York", "STORM HITS YORK"),
        ("Storm hits Leeds", 0, "flood", "Flood hits Leeds"),
    ],
)
def test_a_correction_takes_the_form_of_the_words_that_it_replaces(title, place, right, corrected):
    changed, span = with_correction(title, find_claims(title)[0].words[place : place + 1], right)
    assert (changed, letters(changed[slice(*span)])) == (corrected, letters(right))
