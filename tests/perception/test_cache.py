"""The cache of recent videos."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
import torch
from conftest import SAMPLE, verdict_on
from transformers import pipeline

from modeling_cife import TASK
from modeling_cife.perception import perceiver, store
from modeling_cife.perception.observations import Observation, Shot
from modeling_cife.perception.store import LIMIT_VARIABLE, RecentStore, open_store
from modeling_cife.runtime import pretrained

SAID = [Observation("speech", "word " * 200)]


def visit(folder, number, limit=4500):
    """Whether the video was cached."""
    (video := folder / f"{number}.mp4").write_text(str(number))
    recent = RecentStore(folder / "cache", video, limit, "cpu")
    assert recent.fetch("speech", {}, lambda: SAID) == SAID
    recent.close()
    return not recent.grew


def test_a_second_title_runs_no_perception(starter, monkeypatch):
    first = verdict_on(starter, {"title": "Strong winds delay rocket launch", "video": SAMPLE})
    monkeypatch.delattr(perceiver, "read_media")
    second = verdict_on(pipeline(TASK), {"title": "Launch goes ahead in calm weather", "video": SAMPLE.read_bytes()})
    assert (second["transcript"], second["objects"]) == (first["transcript"], first["objects"])
    assert (first["verdict"], second["verdict"]) == ("consistent", "misleading")


def test_the_least_recently_used_video_goes_first(tmp_path):
    cached = []
    for turn, number in enumerate([1, 2, 3, 1, 4, 1, 2]):
        cached.append(visit(tmp_path, number))
        os.utime(tmp_path / "cache" / store.sha256(tmp_path / f"{number}.mp4"), (turn, turn))  # clocks can be coarse
    assert cached == [False, False, False, True, False, True, False]


def test_writers_that_evict_each_other_get_right_answers_within_the_limit(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: visit(tmp_path, number % 7, 2000), range(200)))
    visit(tmp_path, 99, 2000)
    assert sum(path.stat().st_size for path in tmp_path.glob("cache/*/*")) <= 2000


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    visit(tmp_path, 1)
    assert (tmp_path / "cache").is_file()


def test_it_can_be_switched_off_and_prepared_features_are_never_evicted(tmp_path, monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "0")
    assert open_store(store.RECENT_FOLDER, SAMPLE) is None
    assert type(open_store(str(tmp_path), SAMPLE)) is store.Store


def test_a_post_given_as_text_fetches_no_vision_or_speech_model(starter, monkeypatch):
    senses = dict.fromkeys(
        ("recogniser", "other_recogniser", "captioner", "image_encoder", "detector"), "no/such-model"
    )
    monkeypatch.setattr(starter.processor, "perception", senses)
    fetched, fetch = [], pretrained.fetch
    monkeypatch.setattr(
        pretrained, "fetch", lambda kind, name, **more: fetched.append(name) or fetch(kind, name, **more)
    )
    for text in ("transcript", "description"):
        result = starter({"title": "Dog catches a ball", text: "A dog jumps for a ball in a park."}, max_new_tokens=1)
        assert result["evidence"]
    assert "no/such-model" not in fetched


def test_no_flipped_byte_is_read_as_good(tmp_path):
    items = [Observation("speech", "Two roads", 1.5, 2), Shot(0, 1, torch.arange(6.0).view(2, 3))]
    (kept := store.Store(tmp_path, SAMPLE)).fetch("speech", {}, lambda: items)
    (entry,) = kept.folder.iterdir()
    whole = entry.read_bytes()
    for place, mask in product(range(len(whole)), (1, 3, 255)):
        entry.write_bytes(whole[:place] + bytes([whole[place] ^ mask]) + whole[place + 1 :])
        assert repr(kept.fetch("speech", {}, lambda: items)) == repr(items), (place, mask)


@pytest.mark.parametrize("changed", ["code_version", "precision"])
def test_other_code_or_another_precision_perceives_again(tmp_path, monkeypatch, changed):
    assert [visit(tmp_path, 1), visit(tmp_path, 1)] == [False, True]
    monkeypatch.setattr(store, changed, lambda _: "other")
    assert not visit(tmp_path, 1)
