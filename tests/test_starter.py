"""The trained starter with its real base models, as users run it."""

import re

import numpy as np
import pytest
import torch
from conftest import SAMPLE, verdict_on, write_video
from datasets import Dataset
from PIL import ImageDraw

from cife_cli import main
from modeling_cife import STARTER
from modeling_cife.evaluation.attribution import misquoted
from modeling_cife.evaluation.invention import invented
from modeling_cife.perception.media import read_media
from modeling_cife.posts import Post

SPEECH = "Good evening. The council has voted to close the old bridge for two years. Buses will take the ring road."
FITTING = {"title": "Council votes to close the old bridge", "transcript": SPEECH}
TWISTED = {"title": "Council votes to keep the old bridge open", "transcript": SPEECH}


@pytest.fixture(scope="module")
def explain_sample(starter):
    clip = starter.processor.observe(Post("Any title", SAMPLE))
    return lambda title: starter.explain_cases([starter.processor.examine(title, clip)])[0]


def test_the_checkpoint_is_small_and_holds_no_pickle():
    assert max(path.stat().st_size for path in STARTER.iterdir()) < 24e6  # each is rebuilt and committed alone
    assert {path.suffix for path in STARTER.iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize(
    ("title", "verdict", "says"),
    [
        ("Strong winds delay rocket launch", "consistent", "supports the title"),
        ("Rocket launch goes ahead on schedule in calm weather", "misleading", "postponed because of strong winds"),
        ("Puppies play in the snow at a shelter", "misleading", "about something else"),
        ("Сильный ветер задержал запуск ракеты", "consistent", "postponed because of strong winds"),
        ("El viento retrasa el lanzamiento del cohete", "consistent", "supports"),
        ("ኃይለኛ ነፋስ የሮኬቱን ማስወንጨፍ አዘገየ", "unsure", "no known language"),
    ],
)
def test_the_sample_clip(explain_sample, title, verdict, says):
    result = explain_sample(title)
    assert result["verdict"] == verdict
    assert says in result["explanation"]
    assert result["suggested_title"] is None  # not even a scrap of the speech, for a title that is wrong throughout
    assert invented(title, result) == []
    assert misquoted(title, result) == []


def test_a_wrong_word_is_named_with_what_the_video_has_instead(starter):
    result = starter({"title": "Council votes to close the old bridge for ten years", "transcript": SPEECH})
    assert re.match(r'The title says "ten( years|)" where the video has "two\1". The supplied', result["explanation"])
    assert result["explanation"].endswith("The rest matches the video.")
    assert result["suggested_title"] == "Council votes to close the old bridge for two years"


def test_a_corrected_title_loses_what_the_video_lacks(starter):
    title = "Angry traders block streets as council votes to close the old bridge for ten years"
    suggested = starter({"title": title, "transcript": SPEECH})["suggested_title"]
    assert suggested == "Council votes to close the old bridge for two years"


def test_a_half_truth_is_told_apart_and_its_true_half_suggested(starter):
    result = starter({"title": f"{FITTING['title']}, and the mayor resigns in protest", "transcript": SPEECH})
    holds, _, lacks = re.findall(r'"([^"]*)"', result["explanation"])
    assert (holds, "resigns" in lacks, result["suggested_title"]) == (FITTING["title"], True, FITTING["title"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.mp4", "--title", "News"], "gone.mp4: no such file"),
        ([str(SAMPLE), "--title", " "], "the title is empty"),
        ([str(SAMPLE), "--title", "News", "--device", "toaster"], "toaster: no such device on this machine"),
        ([str(SAMPLE), "--title", "News", "--model", str(SAMPLE.parent)], f"{SAMPLE.parent}: not a CIFE checkpoint"),
    ],
)
def test_bad_input_exits_with_one_line(capsys, arguments, cause):
    assert main(["explain", *arguments]) == 2
    assert capsys.readouterr() == ("", f"cife: {cause}\n")


def test_the_pipeline_a_batch_and_generate_agree(starter):
    posts = [{"title": "Dog catches a ball", "description": "A dog jumps for a ball in a park."}, TWISTED]
    alone = [starter(post, suggest_title=False) for post in posts]
    assert [result["verdict"] for result in alone] == ["consistent", "misleading"]
    assert starter(posts, batch_size=2, suggest_title=False) == alone
    assert next(starter(Dataset.from_list(posts))) == alone[0]
    assert starter([]) == []
    inputs = starter.processor(text=TWISTED["title"], transcript=SPEECH, return_tensors="pt")
    texts = starter.processor.batch_decode(starter.model.generate(**inputs), skip_special_tokens=True)
    assert texts == [alone[1]["explanation"]]


def test_a_contradiction_at_the_end_of_long_speech_is_found(starter):
    filler = " ".join(f"Item {number} on the agenda concerns the library budget." for number in range(60))
    result = verdict_on(starter, TWISTED | {"transcript": f"{filler} {SPEECH}"})
    assert result["verdict"] == "misleading"
    assert "close the old bridge" in result["evidence"][0]["text"]


def test_a_banner_in_the_last_minute_of_a_ten_minute_scene_is_found(starter, tmp_path):
    scene = read_media(SAMPLE).frames[0].image.resize((480, 270))
    banner = scene.copy()
    ImageDraw.Draw(banner).text(
        (10, 240), "Rocket launch has been cancelled", font_size=20, stroke_width=2, stroke_fill=0
    )
    video = write_video(tmp_path / "long.mp4", [np.array(scene)] * 545 + [np.array(banner)] * 55, fps=1)
    case = starter.processor.examine(
        "Rocket launch goes ahead as planned", starter.processor.perceiver(video, ["footage", "regions"])
    )
    (result,) = starter.explain_cases([case], suggest_title=False)
    assert result["verdict"] == "misleading"
    assert 545 <= result["evidence"][0]["start"] < 600
    assert re.search(r"9:\d\d the text on screen reads", result["explanation"])


def test_nothing_to_go_on_is_not_an_accusation(starter, tmp_path):
    blank = write_video(tmp_path / "blank.mp4", [np.zeros((64, 64, 3), np.uint8)] * 16, np.zeros(32000))
    foreign = "የከተማው ምክር ቤት አሮጌውን ድልድይ ለሁለት ዓመት ለመዝጋት ወስኗል"
    for post in ({"video": blank}, {"transcript": "Okay. Thank you."}, {"transcript": foreign}):
        assert verdict_on(starter, {"title": FITTING["title"]} | post)["verdict"] == "unsure"


@pytest.mark.parametrize("dictionary", ["ivod.confounders", "ieam.rationales"])
def test_changing_a_dictionary_changes_the_logits(starter, dictionary):
    inputs = starter.processor(
        text="Man walks dog", description="A man walks a dog past a car.", text_target="It fits.", return_tensors="pt"
    )
    buffer = starter.model.get_buffer(dictionary)
    original = buffer.clone()
    with torch.no_grad():
        before = starter.model(**inputs).logits
        buffer.neg_()
        after = starter.model(**inputs).logits
        buffer.copy_(original)
    assert (before - after).abs().max() > 1e-2
