"""The starter's verdicts on the kinds of title that people write, and on tampered videos."""

import json
from dataclasses import replace

import pytest
from conftest import SAMPLE, verdict_on
from tampering import burn, dub, splice

from cife_cli import main
from modeling_cife.app.explain import render
from modeling_cife.perception.observations import Clip
from modeling_cife.perception.perceiver import SENSES

SPEECH = (
    "Good evening from Bristol. Mayor Helen Carter has ordered the old bridge closed for two years. "
    "She told reporters it wasn't a difficult decision. Buses will take the ring road."
)


@pytest.fixture
def check(starter):
    return lambda title, **post: verdict_on(starter, {"title": title} | (post or {"transcript": SPEECH}))


@pytest.fixture
def check_copy(starter):
    def run(title, video, copy, sense):
        """The tampered `copy` is perceived only by the sense that can tell it from the `video`."""
        changed = getattr(starter.processor.perceiver(copy, SENSES.keys() - {sense}), sense)
        clip = replace(starter.processor.perceiver(video), **{sense: changed})
        return verdict_on(starter, [starter.processor.examine(title, clip)])[0]

    return run


def wrong_words(title, result, status):
    return " ".join(title[a:b] for claim in result["claims"] if claim["status"] == status for a, b in claim["wrong"])


@pytest.mark.parametrize(
    ("title", "word"),
    [
        ("WATCH: Leeds mayor shuts the old bridge for two years | CNN", "Leeds"),
        ("#HelenCarter shuts the old bridge for ten years 😱 #fyp", "ten"),
        ("Please share this. Buses are being rerouted. The mayor, Susan Miller, ordered the bridge closed.", "Susan"),
        ('Mayor on closing the bridge: "a difficult decision"', "difficult"),
    ],
)
def test_the_word_that_the_speech_contradicts_is_marked(check, title, word):
    result = check(title)
    assert (result["verdict"], result["reason"]) == ("misleading", None)
    assert word in wrong_words(title, result, "contradicted")
    assert "shut" not in wrong_words(title, result, "contradicted")


def test_an_added_clause_is_not_cleared_and_the_rest_is_shown_to_hold(check):
    result = check("Mayor closes the old bridge and hands the repair contract to her brother")
    assert (result["verdict"], result["reason"]) == ("unsure", "not_found")
    assert [claim["status"] for claim in result["claims"]] == ["supported", "not_found"]
    assert "supported     Mayor closes the old bridge\n  not found" in render(result)


def test_a_quotation_is_placed_or_said_to_be_absent(check):
    titles = 'Mayor: closing it "wasn\'t a difficult decision"', 'Mayor closes the bridge: "drivers can learn to swim"'
    results = list(map(check, titles))
    heard, invented = ([q for claim in result["claims"] for q in claim["quotations"]] for result in results)
    assert heard[0]["found"]["text"] == "She told reporters it wasn't a difficult decision."
    assert invented[0]["found"] is None
    assert results[1]["verdict"] == "unsure"


def test_a_date_that_the_video_leaves_open_is_named_and_not_held_against_it(check):
    result = check(title := "Mayor closes the old bridge on Tuesday")
    assert result["verdict"] == "consistent"
    assert "Tuesday" in wrong_words(title, result, "not_found")


@pytest.mark.parametrize("title", ["wait for it", "#fyp #viral", "This. 👏", "🔥🔥"])
def test_a_title_that_claims_nothing_is_unsure(check, title):
    result = check(title)
    assert (result["verdict"], result["reason"], result["claims"]) == ("unsure", "no_claim", [])
    assert result["score"] < 0.2


@pytest.mark.parametrize(
    "title", ["Président François Lefèvre names centrist Gérard Moulin as new envoy", "Rush hour at Shinjuku"]
)
def test_foreign_names_do_not_keep_a_title_from_the_judge(starter, title):
    assert starter.processor.examine(title, Clip.from_text("The envoy took the train.")).abstain is None


def test_a_description_adds_to_what_is_seen(check):
    alone, described = (check("Launch is put off", video=SAMPLE, description=text) for text in (None, "Gulls fly by."))
    assert described["description"] == f"Gulls fly by. {alone['description']}"
    assert described["verdict"] == alone["verdict"] == "consistent"


def test_a_title_burnt_into_the_picture_does_not_support_itself(check_copy, tmp_path):
    burn(SAMPLE, title := "Winds delay the launch and the flight director resigns", copy := tmp_path / "burnt.mp4")
    result = check_copy(title, SAMPLE, copy, "screen")
    assert result["verdict"] == "unsure"
    assert not any("resigns" in item["text"] for item in result["evidence"])


def test_the_command_explains_a_real_clip(shared, capsys):
    clip = shared / "videos" / "skateboarder_trick.mp4"
    assert main(["explain", str(clip), "--title", "Skateboarder rides the ramps at a skate park", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["verdict"], result["aspect"]) == ("consistent", None)
    assert "person" in {found["label"] for found in result["objects"]}
    assert all(0 <= item["start"] < item["end"] < 8.2 for item in result["evidence"])


def test_a_splice_is_found_and_pointed_at(check_copy, shared, tmp_path):
    video, donor = shared / "videos" / "skateboarder_trick.mp4", shared / "videos" / "dolphins_swimming.mp4"
    start, end = splice(video, donor, 0.5, copy := tmp_path / "spliced.mp4")
    result = check_copy("Skateboarder rides the ramps at a skate park", video, copy, "shots")
    assert (result["verdict"], result["aspect"]) == ("misleading", "ST")
    assert start <= (result["evidence"][0]["start"] + result["evidence"][0]["end"]) / 2 <= end


def test_a_long_dub_is_not_cleared_and_a_few_words_are_no_dub(starter, check_copy, shared, tmp_path):
    video, title = shared / "videos" / "skateboarder_trick.mp4", "Skateboarder rides the ramps at a skate park"
    dub(video, shared / "videos" / "man_selfie_drug_policy.mp4", copy := tmp_path / "dubbed.mp4")
    dubbed = check_copy(title, video, copy, "speech")
    clip = replace(starter.processor.perceiver(video), speech=Clip.from_text("See you soon.").speech)
    (brief,) = verdict_on(starter, [starter.processor.examine(title, clip)])
    assert dubbed["verdict"] != "consistent" == brief["verdict"]
    assert max(dubbed["aspect_scores"], key=dubbed["aspect_scores"].get) == "SV"
