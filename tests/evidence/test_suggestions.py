from types import SimpleNamespace
from unittest.mock import patch

import pytest
from conftest import answers, asking
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.core.labels import Finding, Verdict
from modeling_cife.core.text import letters
from modeling_cife.data.cut_titles import BRACKET, parse_cuts
from modeling_cife.evidence import suggestions
from modeling_cife.evidence.claims import find_claims
from modeling_cife.evidence.cutter import Cut, find_cuts
from modeling_cife.evidence.suggestions import shortened, suggest, with_correction
from modeling_cife.perception.observations import Clip

TITLE = "WATCH: #AnaRuiz opens the new bridge, and resigns on Friday! 🎉"
QUOTING = "Mayor calls bridge 'a gift to the town' at opening as crowds cheer."


def lacking(title, wrong):
    return answers(title, Finding.NOT_FOUND, *wrong.split())


@pytest.mark.parametrize(
    ("marked", "wrong", "corrected", "left"),
    [
        (
            "Mayor opens big new bridge [amid [angry] protests.]",
            "angry",
            "",
            "Mayor opens big new bridge amid protests.",
        ),
        ("Mayor opens big new bridge [amid [angry] protests.]", "protests.", "", "Mayor opens big new bridge."),
        ("[Angry] traders block the road to Leeds", "Angry", "", "Traders block the road to Leeds"),
        ("Mayor closes an [old] bridge in Leeds", "old", "", "Mayor closes a bridge in Leeds"),
        ("Mayor closes a [rusty,] old bridge in Leeds", "rusty,", "", "Mayor closes an old bridge in Leeds"),
        ("Three climbers found [after storm,] police say", "storm,", "", "Three climbers found, police say"),
        ("Big storm floods towns in <Leeds [and> York]", "Leeds", "", "Big storm floods towns in York"),
        ("Big storm floods towns in <Leeds [and> York]", "Leeds York", "", None),
        ("Mayor opens the [red] bridge", "red", "", None),
        ("Police chief speaks [about {Leeds factory fire.}]", "chief speaks", "Leeds", "Leeds factory fire."),
        ("Police chief speaks [about {Leeds factory fire at dawn.}]", "chief speaks", "", None),
        ("[Leeds] council opens the new bridge", "Leeds opens", "Leeds", None),
    ],
)
def test_the_least_is_cut_that_takes_the_marked_words_out(marked, wrong, corrected, left):
    title, labelled = BRACKET.sub("", marked), parse_cuts(marked).cuts
    cuts = {cut: [slice(first, last + 1) for first, last, own in labelled if own == cut] for cut in Cut}
    with patch.object(suggestions, "find_cuts", return_value=cuts):
        assert shortened(title, lacking(title, wrong), True, corrected) == left


@pytest.mark.parametrize(
    ("title", "wrong", "left"),
    [
        (TITLE, "resigns", "WATCH: #AnaRuiz opens the new bridge! 🎉"),
        (TITLE, "opens", None),
        ("Dam bursts near the town. Mayor flees. #fyp", "flees.", "Dam bursts near the town. #fyp"),
        ("The mayor flees 😱 Dam bursts near the town", "flees", "Dam bursts near the town"),
    ],
)
@pytest.mark.parametrize("is_english", [True, False])
def test_a_later_clause_or_a_sentence_goes_whole(title, wrong, left, is_english):
    assert shortened(title, lacking(title, wrong), is_english) == left


def test_the_cutter_tells_a_phrase_that_can_go_from_one_that_is_needed():
    words = "Minister reacts to report on flooding after heated debate".split()  # noqa: SIM905
    gone = {" ".join(words[run]) for run in find_cuts(words)[Cut.GO]}
    assert {"heated", "after heated debate"} <= gone
    assert not any(text.startswith(("Minister", "reacts", "to report")) for text in gone)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=8))
def test_the_cutter_takes_any_words(words):
    assert all(0 <= run.start < run.stop <= len(words) for runs in find_cuts(words).values() for run in runs)


@given(st.sets(st.sampled_from(QUOTING.split()), min_size=1), st.sampled_from(["Mayor", "gift", "opening", "crowds"]))
def test_a_cut_title_keeps_its_correction_its_order_and_its_quotations_whole(wrong, corrected):
    left = shortened(QUOTING, lacking(QUOTING, " ".join(wrong)), True, corrected) or QUOTING
    assert corrected.lower() in left.lower()
    assert "'" not in left.replace("'a gift to the town'", "")
    words = map(letters, QUOTING.split())
    assert all(letters(word) in words for word in left.split())


def test_a_cut_that_does_not_fit_is_cut_again_in_any_language():
    title, read = "El puente vuelve a abrir hoy, la gente lo celebra, el alcalde dimite", []

    def judge(cut, _):
        read.append(cut)
        verdict = Verdict.UNSURE if "celebra" in cut else Verdict.CONSISTENT
        return SimpleNamespace(verdict=verdict, answers=lacking(cut, "celebra"))

    case = SimpleNamespace(**vars(asking(title, Clip())) | {"language": "es"})
    assert suggest(case, lacking(title, "dimite"), (), "", judge, "cpu") == "El puente vuelve a abrir hoy"
    assert len(read) == 2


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
    changed, words = with_correction(title, find_claims(title)[0].words[place : place + 1], right)
    assert (changed, letters(words), words in changed) == (corrected, letters(right), True)
