import json
import os

import av
import numpy as np
import pytest
from conftest import SAMPLE, write_video
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife import InputError
from modeling_cife.perception import containers, media
from modeling_cife.perception.frames import FrameSampler
from modeling_cife.perception.media import read_media


def picture(seed):
    return np.kron(np.random.default_rng(seed).integers(0, 255, (4, 4, 3)), np.ones((8, 8, 1))).astype(np.uint8)


def test_cuts_are_found_and_every_shot_keeps_a_frame(tmp_path):
    path = write_video(tmp_path / "a.mp4", [picture(0)] * 400 + [picture(1)] * 8 + [picture(0)] * 400)
    found = read_media(path)
    assert found.cuts == pytest.approx([0, 50, 51, 101], abs=0.2)
    assert len(found.frames) == 55
    assert {frame.shot for frame in found.frames} == {0, 1, 2}


@given(st.integers(1, 150), st.integers(3, 20))
def test_sampled_frames_are_bounded_and_evenly_spread(count, limit):
    sampler, frame = FrameSampler(limit), av.VideoFrame.from_ndarray(picture(0), "rgb24")
    for second in range(count):
        sampler.offer(second, frame)
    times = [kept.time for kept in sampler.frames]
    assert (len(times), times[0], times[-1]) == (min(count, limit), 0, count - 1)
    assert max(np.diff(times), default=0) <= max(1, 2.5 * count / (limit - 1))


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (-90, False), (180, False), (90, True), (0, True)])
def test_frames_are_turned_upright(tmp_path, degrees, mirrored):
    stored = np.concatenate([picture(0), picture(1)], axis=1)
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", rate=8, width=64, height=32)
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")), *stream.encode()])
    shown = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    frame = read_media(tmp_path / "a.mp4").frames[0]
    assert frame.size == shown.shape[1::-1]
    assert np.abs(np.asarray(frame.image, dtype=float) - shown).mean() < 20


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "the file is empty"),
        (b"just some text\n" * 50, "not a readable video"),
        (SAMPLE.read_bytes()[:2000], "readable|decoded"),
        (b"ffconcat version 1.0\nfile real.mp4\n", "not a readable video"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\nreal.mp4\n#EXT-X-ENDLIST\n", "not a readable video"),
    ],
    ids=["missing", "empty", "text", "cut off", "concat script", "playlist"],
)
def test_a_bad_file_gets_its_name_and_the_cause(tmp_path, content, cause):
    (tmp_path / "real.mp4").write_bytes(SAMPLE.read_bytes())
    if content is not None:
        (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.mp4: .*({cause})"):
        read_media(tmp_path / "bad.mp4")


def test_a_name_that_looks_like_a_protocol_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.rename(write_video(tmp_path / "a.mp4", [picture(0)]), "live: news.mp4")
    assert len(read_media("live: news.mp4").frames) == 1


def test_a_file_over_the_length_limit_is_refused(monkeypatch):
    monkeypatch.setattr(containers, "MAX_SECONDS", 5)
    with pytest.raises(InputError, match="longer than the limit"):
        read_media(SAMPLE)


@pytest.mark.parametrize("suffix", [".mkv", ".ts", ".flv", ".avi"])
def test_a_cut_off_tail_is_reported(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (80, 64, 64, 3), dtype=np.uint8)
    path = write_video(tmp_path / f"a{suffix}", noise)
    assert not read_media(path).damage
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    (damage,) = read_media(path).damage
    assert (damage.part, damage.is_cut_off, damage.start) == ("picture", True, pytest.approx(5.5, abs=1))


@pytest.mark.parametrize("suffix", [".ts", ".m2ts"])
def test_a_transport_stream_is_reported_wherever_it_is_cut(tmp_path, suffix):
    path = write_video(tmp_path / f"a{suffix}", np.random.default_rng(0).integers(0, 255, (24, 64, 64, 3), np.uint8))
    whole = path.read_bytes()
    assert not read_media(path).damage
    for size in range(len(whole) // 2 | 1, len(whole) // 2 + 4000, 122):
        path.write_bytes(whole[:size])
        assert [damage.is_cut_off for damage in read_media(path).damage] == [True], size


@pytest.mark.parametrize("limit", ["MAX_PIXELS", "MAX_BYTES"])
def test_a_file_over_a_size_limit_is_refused_unread(monkeypatch, limit):
    monkeypatch.setattr(containers, limit, 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        media.check_media(SAMPLE)


def test_a_picture_over_the_decoders_limit_is_named_too(monkeypatch):
    monkeypatch.setattr(containers, "MAX_PIXELS", 1000)
    monkeypatch.setitem(media.DECODER_LIMIT, "max_pixels", "2000")
    with pytest.raises(InputError, match="the picture is larger"):
        media.check_media(SAMPLE)


def test_every_awkward_container_is_read(shared):
    folder = shared / "containers"
    found = {
        entry["file"]: read_media(folder / entry["file"]) for entry in json.loads((folder / "files.json").read_text())
    }
    assert {name for name, read in found.items() if not read.frames} == {"audio_only_5_1.mp4", "cover_art.mp3"}
    late = {name: read.frames[0].time for name, read in found.items() if read.frames and read.frames[0].time > 0.1}
    assert late == {"edit_list_shift.mp4": pytest.approx(1, abs=0.05)}  # its sound starts first
    assert not any(read.damage for read in found.values())
    assert found["anamorphic.mp4"].frames[0].size == (1280, 360)
    assert found["nasa_rotated_90.mp4"].frames[0].size == (270, 480)
