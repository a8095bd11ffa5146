"""Ordinary files that are easy to misread. Each must give what its plain twin gives."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from av.stream import Disposition
from av.video.reformatter import ColorPrimaries, ColorTrc
from conftest import SAMPLE, some_captions, verdict_on, write_video
from PIL import Image, ImageDraw
from systems import samples

from modeling_cife import InputError
from modeling_cife.evidence.losses import warnings
from modeling_cife.perception import containers, frames, perceiver, whisper
from modeling_cife.perception.media import check_media, read_media
from modeling_cife.perception.observations import Clip, Damage
from modeling_cife.perception.painting import Painter
from modeling_cife.perception.perceiver import SENSES, Perceiver
from modeling_cife.perception.speech import transcribe
from modeling_cife.perception.voices import SAMPLE_RATE, find_voices
from modeling_cife.runtime import pretrained

TITLE = "Strong winds delay rocket launch"


def scene(seed, size=(64, 64)):
    blocks = np.random.default_rng(seed).integers(30, 225, (4, 4, 3), np.uint8)
    return np.asarray(Image.fromarray(blocks).resize(size, Image.Resampling.BICUBIC))


def write_streams(path, streams, start=0):
    """Each stream is a list of pictures or an array (channels, samples), with whether it is the default."""
    with av.open(path, "w") as container:
        added = []
        for content, is_default in streams:
            if isinstance(content, list):
                stream = container.add_stream("libx264", rate=8, width=64, height=64)
                made = [av.VideoFrame.from_ndarray(picture, "rgb24") for picture in content]
                times = Fraction(1, 8), range(len(made))
            else:
                layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(content)]
                stream = container.add_stream(
                    "mp2" if path.suffix == ".ts" else "pcm_f32le", SAMPLE_RATE, layout=layout
                )
                made = [av.AudioFrame.from_ndarray(np.float32(content).T.reshape(1, -1), "flt", layout)]
                made[0].sample_rate, times = SAMPLE_RATE, (Fraction(1, SAMPLE_RATE), [0])
            for frame, tick in zip(made, times[1], strict=True):
                frame.time_base, frame.pts = times[0], tick + int(start / times[0])
            stream.disposition = Disposition.default * is_default
            added.append((stream, made))
        container.mux([packet for stream, made in added for frame in (*made, None) for packet in stream.encode(frame)])
    return path


def voiced(audio):
    return sum(end - start for start, end in find_voices(audio))


@pytest.fixture(scope="module")
def voice():
    return read_media(SAMPLE).audio


@pytest.mark.parametrize(
    ("gains", "noise"),
    [
        ((1, -1), 0),
        ((1, -0.9), 0),
        ((0, 1), 0),
        ((0.3, -0.3), 0.2),
        ((0, 0, 1, 0, -1, 0), 0),
        ((0,) * 7 + (1,), 0),
        ((0.003,), 0),
    ],
)
def test_speech_survives_any_wiring(tmp_path, voice, gains, noise):
    hum = noise * np.sin(np.arange(len(voice)) / 30)
    audio = read_media(write_streams(tmp_path / "a.mkv", [(np.outer(gains, voice) + hum, True)])).audio
    assert voiced(audio) == pytest.approx(voiced(voice), abs=1.5)


@pytest.mark.parametrize("still_is_default", [False, True])
def test_the_streams_are_those_that_a_player_chooses(tmp_path, voice, still_is_default):
    pictures = [([scene(0)], still_is_default), ([scene(1)] * 16, not still_is_default)]
    read = read_media(write_streams(tmp_path / "a.mkv", [*pictures, (0 * voice[None], False), (voice[None], True)]))
    assert (read.cuts, read.damage) == ([0, 2], [])
    assert voiced(read.audio) == pytest.approx(voiced(voice), abs=0.5)


@pytest.mark.parametrize("matrix", range(1, 18))
def test_every_colour_matrix_is_read(matrix):
    frame = av.VideoFrame.from_ndarray(scene(0), "rgb24").reformat(format="yuv420p")
    frame.colorspace = matrix
    (sampler := frames.FrameSampler(3)).offer(0, frame)
    assert np.asarray(sampler.frames[0].image).mean() == pytest.approx(scene(0).mean(), abs=10)


def test_ycgco_has_its_true_colours():
    red, green, blue = scene(0).transpose(2, 0, 1) / 4
    planes = np.stack([red + 2 * green + blue, 2 * green - red - blue + 128, 2 * (red - blue) + 128])
    frame = av.VideoFrame.from_ndarray(planes.round().astype(np.uint8), "yuv444p")
    frame.colorspace, frame.color_range = 8, 2
    assert np.abs(np.asarray(Painter()(frame, (64, 64)), float) - scene(0)).max() < 4


def test_hdr_is_not_washed_out():
    light = (np.clip(scene(0)[..., :1] / 255, 0, 1) ** 2.4 * 203 / 10_000) ** 0.1593  # PQ, with white at 203 nits
    coded = ((0.8359 + 18.8516 * light) / (1 + 18.6875 * light)) ** 78.8438
    frame = av.VideoFrame.from_ndarray((255 * coded).astype(np.uint8).repeat(3, -1), "rgb24").reformat(format="yuv420p")
    frame.color_trc, frame.color_primaries = ColorTrc.SMPTE2084, ColorPrimaries.BT2020
    assert np.abs(np.asarray(Painter()(frame, (64, 64)), float) - scene(0)[..., :1]).mean() < 8


@pytest.mark.parametrize("starts", [(0, 10_800, 10_803), (0, 0, 0), (5000, 20, 90_000)])
def test_a_clock_that_jumps_loses_nothing(tmp_path, voice, starts):
    sound = voice[None, : 3 * SAMPLE_RATE]
    parts = [
        write_streams(tmp_path / "part.ts", [([scene(place)] * 24, True), (sound, True)], start).read_bytes()
        for place, start in enumerate(starts)
    ]
    (path := tmp_path / "whole.ts").write_bytes(b"".join(parts))
    read = read_media(path)
    assert (read.cuts, read.damage) == (pytest.approx([0, 3, 6, 9], abs=0.4), [])
    assert len(read.audio) / SAMPLE_RATE == pytest.approx(9, abs=0.4)


def test_a_stream_that_is_really_too_long_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "MAX_SECONDS", 2)
    with pytest.raises(InputError, match="longer than the limit"):
        check_media(write_video(tmp_path / "a.ts", [scene(0)] * 32))


@pytest.mark.parametrize(
    ("padding", "level"), [(((80, 80), (0, 0)), 0), (((0, 0), (70, 70)), 0), (((60, 90), (0, 0)), 255)]
)
def test_cuts_are_found_between_bars(tmp_path, padding, level):
    shots = [np.pad(scene(seed), (*padding, (0, 0)), constant_values=level) for seed in range(6)]
    read = read_media(write_video(tmp_path / "a.mp4", [shot for shot in shots for _ in range(8)]))
    assert read.cuts == pytest.approx(range(7), abs=0.1)


@pytest.mark.parametrize(("start", "size"), [(3.1, 40), (41.4, 18), (58, 24)])
def test_a_banner_of_two_seconds_is_read(tmp_path, monkeypatch, start, size):
    ImageDraw.Draw(banner := Image.fromarray(plain := scene(0, (480, 270)))).text(
        (40, 210), "BRIDGE CLOSED TODAY", "white", font_size=size, stroke_width=2, stroke_fill="black"
    )
    pictures = [np.asarray(banner) if start <= place / 4 < start + 2 else plain for place in range(240)]
    monkeypatch.setattr(perceiver._Viewing, "_keys", [])  # so that it is not found by luck
    clip = Perceiver()(write_video(tmp_path / "a.mp4", pictures, fps=4), skip=SENSES.keys() - {"screen"})
    assert [(seen.text, seen.start) for seen in clip.screen] == [("BRIDGE CLOSED TODAY", pytest.approx(start, abs=0.6))]


def test_every_shot_keeps_a_frame_or_the_result_says_so(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", [scene(seed) for seed in range(80) for _ in range(4)])
    read = read_media(path)
    assert (len(read.frames), {frame.shot for frame in read.frames + read.spare}) == (55, set(range(80)))
    monkeypatch.setattr(frames, "MAX_PACKED_FRAMES", 5)
    assert "were not looked at" in " ".join(warnings(Clip(damage=read_media(path).damage)))


def test_four_scenes_are_captioned_and_the_rest_kept_as_glimpses(tmp_path, monkeypatch):
    monkeypatch.setattr(perceiver, "caption", some_captions)
    unlike = iter(torch.eye(9))
    monkeypatch.setattr(perceiver, "embed_images", lambda images, *_: torch.stack([next(unlike) for _ in images]))
    path = write_video(tmp_path / "a.mp4", [scene(seed) for seed in range(9) for _ in range(4)])
    clip = Perceiver()(path, skip=SENSES.keys() - {"footage"})
    assert (len(clip.footage), len({seen.start for seen in clip.footage + clip.glimpses})) == (4, 9)


def test_a_claim_is_looked_for_in_shots_that_have_no_caption(starter, tmp_path, monkeypatch):
    monkeypatch.setattr(perceiver, "caption", some_captions)  # for the key frame alone
    shots = [scene(seed, (320, 180)) for seed in range(6)]
    shots[5] = np.asarray(read_media(SAMPLE).frames[0].image.resize((320, 180)))
    path = write_video(tmp_path / "a.mp4", [shot for shot in shots for _ in range(8)])
    clip = Perceiver(max_key_frames=1, max_frames=4)(path, skip=["screen", "regions"])
    (result,) = verdict_on(starter, [starter.processor.examine("A rocket launch site at night", clip)])
    assert [(claim["status"], claim["evidence"][0]["start"]) for claim in result["claims"]] == [("supported", 5)]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff"])
def test_a_photo_is_one_upright_frame(tmp_path, suffix):
    (turned := Image.Exif())[0x0112] = 6
    Image.fromarray(scene(0, (64, 32))).save(path := tmp_path / f"a%d{suffix}", exif=turned)
    read = read_media(path)
    assert ([frame.size for frame in read.frames], read.damage) == ([(32, 64)], [])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="a%d"):
        read_media(path)


def test_a_photo_is_checked(starter, tmp_path):
    read_media(SAMPLE).frames[0].image.save(tmp_path / "a.png")
    result = verdict_on(starter, {"title": "A rocket at night", "video": tmp_path / "a.png"})
    assert (result["verdict"], result["warnings"]) == ("consistent", [])


def test_speech_in_a_second_language_is_heard_or_reported(shared, voice):
    persian = samples(shared / "posts" / "47.mp4")
    start = round(max(find_voices(persian), key=lambda span: span[1] - span[0])[0] * SAMPLE_RATE)
    found = transcribe(np.concatenate([persian[start:][: 6 * SAMPLE_RATE], voice]), pretrained.WHISPER, "cpu")
    assert found[0].end < 7
    assert any("strong winds" in getattr(item, "text", "") for item in found[1:])


def test_a_language_that_it_is_too_small_for_gives_no_made_up_words(shared):
    found = transcribe(samples(shared / "posts" / "49.mp4")[: 20 * SAMPLE_RATE], pretrained.WHISPER, "cpu")
    assert {(type(item), item.language) for item in found} == {(Damage, "fa")}


def test_speech_that_cannot_be_made_out_is_reported(voice, monkeypatch):
    monkeypatch.setattr(whisper, "MIN_LOG_PROBABILITY", 0)
    found = transcribe(voice, pretrained.WHISPER, "cpu")
    assert sum(lost.end - lost.start for lost in found if lost.part == "speech") > 0.9 * voiced(voice)


def test_a_post_whose_speech_was_lost_is_neither_cleared_nor_called_unrelated(starter):
    clip, titles = (
        starter.processor.perceiver(SAMPLE),
        (TITLE, "Chef wins the national baking contest with a lemon cake"),
    )
    clips = clip, *(replace(clip, damage=[Damage(part, 9, 14, False)]) for part in ("speech", "sound"))
    clips = (replace(own, screen=[], footage=own.footage[:1]) for own in clips)  # which is less for the judge to read
    whole, *partial = (verdict_on(starter, [starter.processor.examine(t, own) for t in titles]) for own in clips)
    assert [result["verdict"] for result in whole] == ["consistent", "misleading"]
    for results in partial:
        assert [(result["verdict"], result["reason"]) for result in results] == [("unsure", "not_understood")] * 2
        assert "between 0:09 and 0:14" in results[0]["warnings"][0]
