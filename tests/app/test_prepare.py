"""From video files to a model that has learned from their pictures."""

import shutil
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from conftest import SAMPLE, arguments, fake_row, some_captions, write_fakeve, write_video
from safetensors.torch import save_file
from warm import fork_joblib

from cife_cli import main
from modeling_cife import CifeProcessor, InputError
from modeling_cife.data.titles import Titled
from modeling_cife.perception import perceiver
from modeling_cife.perception.media import read_media
from modeling_cife.perception.observations import FrameFeature, Observation, Region, Shot
from modeling_cife.perception.store import Store
from modeling_cife.posts import Post
from modeling_cife.runtime import pretrained
from modeling_cife.training.arguments import RecipeArguments
from modeling_cife.training.judge_rows import encode_titles
from modeling_cife.training.recipe import train

SAID = [Observation("speech", "Grüße", 0.5, 1.25)]


def never(*_):
    raise AssertionError("this was cached")


def test_every_kind_of_observation_comes_back_whole(tmp_path):
    features = torch.randn(3, 4)
    items = [*SAID, Shot(0, 2.5, features[:2]), FrameFeature(1.0, features[2])]
    items.append(Region(features[0], features[1], 0.9, (1.0, 2.0, 3.0, 4.0), 0.25))
    Store(tmp_path, SAMPLE).fetch("all", {}, lambda: items)
    assert repr(Store(tmp_path, SAMPLE).fetch("all", {}, never)) == repr(items)


def test_entries_go_by_content_and_settings(tmp_path):
    video = shutil.copy(SAMPLE, tmp_path / "other name.mp4")
    Store(tmp_path, SAMPLE).fetch("speech", {"model": "a"}, lambda: SAID)
    assert Store(tmp_path, video).fetch("speech", {"model": "a"}, never) == SAID
    assert Store(tmp_path, video).fetch("speech", {"model": "b"}, list) == []
    video.write_bytes(b"changed")
    assert Store(tmp_path, video).fetch("speech", {"model": "a"}, list) == []


def test_a_damaged_entry_is_made_again_and_a_newer_one_refused(tmp_path):
    (store := Store(tmp_path, SAMPLE)).fetch("speech", {}, list)
    (entry,) = store.folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:20])
    assert store.fetch("speech", {}, lambda: SAID) == SAID
    save_file({}, entry, {"format_version": "99"})
    with pytest.raises(InputError, match="format version 99"):
        store.fetch("speech", {}, never)


@pytest.fixture(scope="module")
def prepared(shared, tmp_path_factory):
    """A frame of each of two real clips, a file that is no video, and a row without one."""
    root = tmp_path_factory.mktemp("prepared")
    (root / "videos").mkdir()
    for name, clip in (("a", "basketball_practice"), ("b", "golf_driving_range")):
        frame = read_media(shared / "videos" / f"{clip}.mp4", 3).frames[1]
        write_video(root / "videos" / f"{name}.mp4", [np.asarray(frame.image.resize((320, 240)))])
    (root / "videos" / "c.mp4").write_text("not a video")
    write_fakeve(root, [fake_row(name) for name in "abcd"])
    command = ["prepare", str(root), "--videos", str(root / "videos"), "--cache", str(root / "cache")]
    with patch.object(perceiver, "caption", some_captions):
        assert main([*command, "--workers=1"]) == 1
    return root, command


@pytest.mark.processes
def test_workers_fill_the_cache(tmp_path, monkeypatch, capsys):
    """Blank videos, for which no worker has to load a model, and a file that is no video."""
    videos = write_fakeve(tmp_path, [fake_row(name) for name in "abc"]) / "videos"
    videos.mkdir()
    for frames, name in enumerate("ab", 1):
        write_video(videos / f"{name}.mp4", [np.zeros((64, 64, 3), np.uint8)] * frames)
    (videos / "c.mp4").write_text("not a video")
    monkeypatch.setattr(perceiver, "read_media", never)
    command = ["prepare", str(tmp_path), "--cache", str(tmp_path / "cache")]
    fork_joblib()
    assert main([*command, "--workers=2"]) == 1
    assert "c.mp4: not a readable video" in capsys.readouterr().out
    assert main([*command, "--workers=1"]) == 1
    assert "2 prepared, 1 unreadable" in capsys.readouterr().out


def test_a_second_run_decodes_nothing_and_lists_what_is_wrong(prepared, monkeypatch, capsys):
    monkeypatch.setattr(perceiver, "read_media", never)
    assert main([*prepared[1], "--workers=1"]) == 1
    unreadable, missing, summary = capsys.readouterr().out.splitlines()
    assert "c.mp4: not a readable video" in unreadable
    assert missing == "the row 'd' has no video"
    assert summary.startswith("2 prepared, 1 unreadable, 1 missing")


def test_training_learns_from_the_prepared_pictures(prepared, folders, backbone, tmp_path, monkeypatch):
    monkeypatch.setattr(perceiver, "read_media", never)
    root, has_frames = prepared[0], backbone != "mrgt"
    given = folders(
        [fake_row("a"), fake_row("b", "fv")], backbone=backbone, frame_encoder=pretrained.RESNET * has_frames
    )
    given |= {"cache": str(root / "cache"), "videos": str(root / "videos")}
    recipe = RecipeArguments(**given, counterfactuals=0, judge_epochs=0)
    runs = {1: 1e-30, 3: 1e-2}.items()
    start, model = (train(recipe, arguments(tmp_path, max_steps=steps, learning_rate=rate)) for steps, rate in runs)
    for name in ["region_projection.weight"] + ["frame_projection.weight"] * has_frames:
        assert (model.get_parameter(name) - start.get_parameter(name)).abs().max() > 1e-5

    processor = CifeProcessor.from_pretrained(tmp_path / "out")
    processor.cache = recipe.cache
    own, other = (processor.observe(Post("Any", root / "videos" / f"{name}.mp4")) for name in "ab")
    (claim,) = encode_titles([Titled("Bridge reopens", own)], model, processor)
    assert len(claim["objects"]) == len(own.objects) > 0
    visual = "frames" if has_frames else "regions"
    clips = own, replace(own, **{visual: getattr(other, visual)})
    rows = [processor.encode(processor.examine("Bridge reopens", clip, labelled=True), "It fits.") for clip in clips]
    assert not torch.allclose(*model(**processor.collate(rows)).logits, atol=1e-4)
