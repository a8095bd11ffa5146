"""What is given beside a video is never mistaken for its speech, its footage or the name of a file."""

import json
from pathlib import Path

import pandas as pd
import pytest
from conftest import SAMPLE, verdict_on
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife import InputError
from modeling_cife.posts import Post
from modeling_cife.posts.downloads import posters_text
from modeling_cife.posts.lists import NOT_EVIDENCE, NOT_FETCHED, TAKEN_AS_FOOTAGE, read_list
from modeling_cife.posts.text_files import parse_cues

FALSE_TITLE = "Rocket launch goes ahead on schedule in calm weather"
AMHARIC = "የሮኬቱ ማስወንጨፍ በኃይለኛ ነፋስ ምክንያት ተራዝሟል " * 3
LONG = "The mayor has closed the old bridge for the whole of the winter, and nobody was told about it"
CUT = LONG[:69] + "..."


def only_entry(tmp_path, content, name="a.csv"):
    (tmp_path / name).write_text(content)
    (entry,) = read_list(tmp_path / name)
    return entry


@pytest.mark.parametrize(
    "transcript",
    ["", " ", "NA", "#N/A", "null", "-", pd.NA, "transcripts/a.txt", "WEBVTT\n\n", "1\n0:01 --> 0:02\n[music]"],
)
def test_what_is_no_transcript_leaves_the_speech_to_be_heard(starter, transcript):
    post = Post.from_mapping({"title": FALSE_TITLE, "video": SAMPLE, "transcript": transcript})
    assert "strong winds" in starter.processor.observe(post).transcript


def test_subtitles_in_no_known_language_give_way_to_the_speech(starter):
    result = verdict_on(
        starter, {"title": FALSE_TITLE, "video": SAMPLE, "transcript": f"1\n00:01,000 --> 00:09,000\n{AMHARIC}"}
    )
    assert result["verdict"] == "misleading"
    assert "no known language" in result["warnings"][0]


def test_a_transcript_that_turns_unreadable_cannot_clear_a_title(starter):
    english = f"{LONG}. The bridge is closed from today, and the buses will go the long way round. " * 8
    whole, partial = verdict_on(
        starter, [{"title": "Mayor closes the bridge", "transcript": english + s} for s in ("", AMHARIC)]
    )
    assert (whole["verdict"], whole["warnings"], partial["reason"]) == ("consistent", [], "not_understood")
    assert partial["warnings"] == ["Part of the supplied transcript is in no known language, and was not checked."]


@given(st.integers(1, 12), st.integers(1, 4), st.booleans())
def test_rolling_captions_say_each_word_once(count, rows, grows):
    lines = [f"w{place}a w{place}b" for place in range(count)]
    shown = [
        "\n".join([*lines[max(0, place + 1 - rows) : place], last])
        for place, line in enumerate(lines)
        for last in [line.split()[0]] * grows + [line]
    ]
    text = "".join(f"00:{time:02}.000 --> 00:{time + 1:02}.000\n{cue}\n\n" for time, cue in enumerate(shown))
    assert " ".join(words for _, _, words in parse_cues(text)) == " ".join(lines)


def test_a_string_never_opens_a_file(tmp_path):
    (subtitles := tmp_path / "a.srt").write_text("1\n00:01,000 --> 00:02,000\nThe secret plan")
    (info := tmp_path / "a.info.json").write_text('{"title": "The secret plan"}')
    post = Post.from_mapping({"title": str(info), "transcript": str(subtitles)})
    assert (post.title, post.transcript, len(post.supplied().warnings)) == (str(info), str(subtitles), 2)
    post = only_entry(tmp_path, "title,transcript\na.info.json,a.srt\n").post(allow_urls=False)
    assert post.title == post.supplied().transcript == "The secret plan"


@pytest.mark.parametrize(("name", "cause"), [("said/none.txt", "No such file"), ("a.docx", "save it as SRT")])
def test_a_list_names_a_transcript_that_it_cannot_read(tmp_path, name, cause):
    (tmp_path / "a.docx").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match=cause):
        only_entry(tmp_path, f"title,video,transcript\nDam,a.mp4,{name}\n").post(allow_urls=False)


@pytest.mark.parametrize(
    ("site", "fields", "text"),
    [
        ("Twitter", {"title": f"Ann Lee - {CUT} #2", "description": f"{LONG} https://t.co/x1"}, LONG),
        ("Twitter", {"title": "Ann Lee - https://t.co/x1", "description": "https://t.co/x1"}, ""),
        ("TwitterBroadcast", {"title": "Live now"}, "Live now"),
        ("Instagram", {"title": "Video by ann", "description": LONG}, LONG),
        ("InstagramStory", {"title": "Video by ann"}, ""),
        ("FacebookReel", {"title": f"119 reactions · 1.4K shares | {CUT} | Ann", "description": LONG}, LONG),
        ("Facebook", {"title": "9K views · 12 reactions | Dam bursts | Ann", "description": ""}, "Dam bursts"),
        ("Facebook", {"title": "119 reactions · 1.4K shares | Ann Lee on Reels", "description": ""}, ""),
        ("Facebook", {"title": "Dam bursts", "description": "Ann Lee shared a memory."}, "Dam bursts"),
        ("Reddit", {"title": CUT, "alt_title": LONG, "description": "More below"}, LONG),
        ("Bluesky", {"title": CUT, "alt_title": "A bridge", "description": LONG}, LONG),
        ("TikTok", {"title": "TikTok video #7", "fulltitle": "", "description": ""}, ""),
        ("Youtube", {"title": "Dam bursts", "description": "Subscribe"}, "Dam bursts"),
        ("", {"title": CUT, "description": LONG}, LONG),
    ],
)
def test_the_title_is_what_the_poster_wrote(site, fields, text):
    assert posters_text({"extractor_key": site, **fields}) == text


@pytest.mark.parametrize(
    ("columns", "row", "cells", "warnings"),
    [
        ("video,description", "a.mp4,It fell", {"video": "a.mp4"}, (NOT_EVIDENCE,)),
        ("url,description", "https://a.test,It fell", {"video": "https://a.test"}, (NOT_EVIDENCE,)),
        ("transcript,description", "Hello there,DAM BURSTS! #fyp", {"transcript": "Hello there"}, (NOT_EVIDENCE,)),
        ("video,description", "NA,A wall falls", {"description": "A wall falls"}, (TAKEN_AS_FOOTAGE,)),
        ("video,footage", "a.mp4,A wall falls", {"video": "a.mp4", "description": "A wall falls"}, ()),
        ("url,transcript", "https://a.test,N/A", {"video": "https://a.test"}, ()),
        ("url,transcript", "https://a.test,Hello there", {"transcript": "Hello there"}, (NOT_FETCHED,)),
    ],
)
def test_a_post_does_not_support_itself(tmp_path, columns, row, cells, warnings):
    entry = only_entry(tmp_path, f"title,{columns}\nDam bursts,{row}\n")
    assert (entry.cells, entry.warnings) == ({"title": "Dam bursts", **cells}, warnings)


@pytest.mark.parametrize("wrap", [lambda rows: {"posts": rows}, lambda rows: {"count": 1, "data": {"items": rows}}])
def test_downloads_are_read_from_inside_an_object(tmp_path, wrap):
    row = {
        "extractor_key": "Instagram",
        "title": "Video by ann",
        "description": LONG,
        "subtitles": {},
        "filename": "a.mp4",
    }
    entry = only_entry(tmp_path, json.dumps(wrap([row])), "a.json")
    assert entry.post(allow_urls=False) == Post(LONG, Path(tmp_path, "a.mp4"))
    with pytest.raises(InputError, match="'a' and 'b' both hold a list"):
        only_entry(tmp_path, json.dumps({"a": [row], "b": [row]}), "a.json")
