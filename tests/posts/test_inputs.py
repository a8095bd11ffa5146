"""Videos, titles and transcripts in the forms that people have them."""

import io
import json
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from conftest import SAMPLE, serving, verdict_on
from datasets import Dataset, Video
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife import CifePipeline, InputError
from modeling_cife.perception.media import check_media
from modeling_cife.perception.observations import Clip
from modeling_cife.perception.perceiver import Perceiver
from modeling_cife.perception.store import sha256
from modeling_cife.posts import Post, videos
from modeling_cife.posts.text_files import parse_cues
from modeling_cife.posts.videos import local_video

TITLE = "Strong winds delay rocket launch"
SRT = """1
00:00:01,000 --> 00:00:02,500
<i>The launch was</i>
postponed in

2
00:00:02,500 --> 00:00:04,000
{\\an8}2024

3
00:01:04,000 --> 00:01:05,000
[wind]
- Nobody & nothing was hurt.
"""
VTT = """WEBVTT
Kind: captions

NOTE made by a machine

first
00:01.000 --> 00:02.490 align:start position:0%
\x20
The<00:00:01.200><c> launch</c> was postponed in

00:02.490 --> 00:02.500
The launch was postponed in
\x20

NOTE the next one rolls on

00:02.500 --> 00:04.000
The launch was postponed in
<v Reporter>2024

00:01:04.000 --> 00:01:05.000
&gt;&gt; Nobody &amp; nothing was hurt.
"""
SPOKEN = ["The launch was postponed in", "2024", "Nobody & nothing was hurt."]


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:].partition("?")[0]
        self.send_response({"gone": 404, "moved": 302, "to-file": 302}.get(name, 200))
        headers = {
            "moved": {"Location": "/clip.mp4"},
            "to-file": {"Location": SAMPLE.as_uri()},
            "page": {"Content-Type": "text/html"},
            "huge": {"Content-Length": str(10**12)},
            "short": {"Content-Length": str(10**6)},
        }
        for header in headers.get(name, {}).items():
            self.send_header(*header)
        self.end_headers()
        try:
            while name in ("endless", "slow", "moved"):
                self.wfile.write(b"0" * (1 if name == "slow" else 10**5))
                time.sleep(0.01)
            time.sleep(2 * (name == "silent"))
            self.wfile.write(SAMPLE.read_bytes() if name == "clip.mp4" else b"words")
        except OSError:
            pass


@pytest.fixture(scope="module")
def site():
    with serving(Site) as address:
        yield address


@pytest.mark.parametrize("text", [SRT, VTT, SRT.replace("\n\n", "\n"), SRT.replace("\n\n", "\n \n")])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_subtitles_give_timed_speech(tmp_path, text, encoding, newline):
    (path := tmp_path / "a.EN.SRT").write_text(text, encoding, newline=newline)
    speech = Post.from_mapping({"title": TITLE, "transcript": path}).supplied().speech
    assert [(seen.text, seen.start, seen.end) for seen in speech] == [(" ".join(SPOKEN), 1, 65)]


@given(st.lists(st.integers(0, 7_000_000), unique=True, min_size=1))
def test_no_cue_is_lost_or_moved(starts):
    def stamp(ms):
        return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"

    cues = parse_cues("".join(f"{i}\n{stamp(ms)} --> {stamp(ms + 5)}\n{ms}\n\n" for i, ms in enumerate(starts, 1)))
    assert [(round(start * 1000), int(text)) for start, _, text in cues] == [(ms, ms) for ms in sorted(starts)]


def test_foreign_subtitles_are_judged(starter):
    subtitles = "1\n00:00:01,000 --> 00:00:09,000\n" + "El lanzamiento del cohete se aplazó por el fuerte viento. " * 5
    assert verdict_on(starter, {"title": TITLE, "transcript": subtitles})["verdict"] == "consistent"


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), ("just words", "no SRT or WebVTT")])
def test_a_bad_subtitle_file_is_not_taken_for_speech(tmp_path, content, cause):
    if content:
        (tmp_path / "a.srt").write_text(content)
    with pytest.raises(InputError, match=rf"a\.srt: {cause}"):
        Post.from_mapping({"title": TITLE, "transcript": tmp_path / "a.srt"})


def test_the_title_comes_from_an_info_file(tmp_path):
    (path := tmp_path / "a.info.json").write_text(json.dumps({"title": TITLE, "description": "Subscribe!"}))
    assert Post.from_mapping({"title": path, "video": "a.mp4"}) == Post(TITLE, "a.mp4")
    path.write_text("[]")
    with pytest.raises(InputError, match="it has no title"):
        Post.from_mapping({"title": path, "video": "a.mp4"})


def test_every_form_of_a_video_gives_the_same_result(make_model, processor, site, monkeypatch):
    """What is heard here is the digest of the file that perception is given."""
    monkeypatch.setattr(Perceiver, "__call__", lambda _, path, *__: Clip.from_text(f"It is {sha256(path)}."))
    explain = CifePipeline(model=make_model(), processor=processor)
    content, expected = SAMPLE.read_bytes(), explain({"title": TITLE, "video": SAMPLE})
    assert sha256(SAMPLE) in expected["transcript"]
    used = io.BytesIO(content)
    used.read()
    for video in (content, used, f"{site}/moved"):
        assert explain({"title": TITLE, "video": video}) == expected
    rows = Dataset.from_dict({"title": [TITLE] * 2, "video": [{"bytes": content}, {"path": str(SAMPLE)}]})
    assert list(explain(rows.cast_column("video", Video()))) == [expected] * 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone", "404"),
        ("page", "a web page"),
        ("huge", "larger than the limit"),
        ("endless", "larger than the limit"),
        ("slow", "took over"),
        ("silent", "timed out"),
        ("short", "download failed"),
        ("to-file", "download failed"),
        ("text", "not a readable video"),
    ],
)
def test_a_bad_address_is_named_without_its_secrets(site, monkeypatch, name, cause):
    for limit, value in {"MAX_DOWNLOAD_BYTES": 10**6, "MAX_DOWNLOAD_SECONDS": 1, "MAX_SILENT_SECONDS": 1}.items():
        monkeypatch.setattr(videos, limit, value)
    address = f"{site.replace('//', '//me:secret@')}/{name}?key=secret"
    with pytest.raises(InputError, match=f"^{site}/{name}: .*{cause}"), local_video(address) as video:
        check_media(video.path)


def test_a_data_sets_cell_is_never_an_address(site):
    with pytest.raises(InputError, match="no such file"), local_video({"path": f"{site}/clip.mp4"}) as video:
        check_media(video.path)


def test_the_temporary_copy_is_deleted():
    with local_video(b"content") as video:
        assert Path(video.path).read_bytes() == b"content"
    assert not Path(video.path).exists()
