import numpy as np
import pytest
import torch
from conftest import SAMPLE
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from safetensors.torch import save_file

from modeling_cife import InputError
from modeling_cife.perception.captions import first_sentence
from modeling_cife.perception.media import read_media
from modeling_cife.perception.objects import FasterRcnn, load_detector
from modeling_cife.perception.observations import MAX_SENTENCE_WORDS, split_sentences
from modeling_cife.perception.perceiver import key_frames
from modeling_cife.perception.screen import read_screens
from modeling_cife.perception.speech import transcribe
from modeling_cife.perception.voices import SAMPLE_RATE
from modeling_cife.perception.whisper import parse_segments
from modeling_cife.runtime import pretrained


@given(st.lists(st.sampled_from(["word", "end.", "Dr.", "why?", "U.S.", "\n"]), max_size=120))
def test_splitting_keeps_every_word_in_quotable_pieces(words):
    pieces = split_sentences(" ".join(words))
    assert " ".join(pieces).split() == " ".join(words).split()
    assert all(0 < len(piece.split()) <= MAX_SENTENCE_WORDS for piece in pieces)


def test_a_sentence_is_not_cut_at_an_abbreviation_and_a_long_one_is_cut_at_a_clause():
    assert split_sentences("Dr. Lee left the U.S. today. Why?") == ["Dr. Lee left the U.S. today.", "Why?"]
    first, second = "word " * 14 + "word,", "then " + "more " * 23 + "more"
    assert split_sentences(f"{first} {second}") == [first, second]


def test_speech_late_in_a_long_recording_keeps_its_time():
    threads = torch.get_num_threads()
    audio = np.concatenate([np.zeros(540 * SAMPLE_RATE, np.float32), read_media(SAMPLE).audio])
    sentences = transcribe(audio, pretrained.WHISPER, "cpu")
    (winds,) = [sentence for sentence in sentences if "strong winds" in sentence.text]
    assert len(sentences) == 3
    assert 543 < winds.start < 546 < winds.end < 549
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("sound", ["silence", "noise", "chord"])
def test_no_words_come_from_what_is_not_speech(sound):
    time = np.arange(10 * SAMPLE_RATE) / SAMPLE_RATE
    audio = {
        "silence": 0 * time,
        "noise": np.random.default_rng(0).normal(0, 0.1, len(time)),
        "chord": sum(0.1 * np.sin(2 * np.pi * pitch * time) for pitch in (262, 330, 392)) * (time % 0.5 < 0.4),
    }[sound]
    assert transcribe(audio.astype(np.float32), pretrained.WHISPER, "cpu") == []


def test_loops_and_words_past_the_end_are_dropped():
    decoded = "<|0.00|> Go, go, go, go, go<|1.00|><|1.00|> Look.<|2.00|><|2.00|> look<|3.00|>"
    decoded += "<|3.00|> [Music]<|4.00|><|4.00|> More<|9.00|>"
    assert parse_segments(decoded, 4.0) == [(0, 1, "Go, go"), (1, 2, "Look.")]


def test_a_cut_off_caption_loses_its_last_clause():
    assert first_sentence(" A man stands on a pier, with a boat on the") == "A man stands on a pier."
    assert first_sentence("A dog runs. It is brown.") == "A dog runs."


def test_key_frames_cover_a_brief_other_scene():
    assert {20, 0} <= set(keys := key_frames(torch.eye(2)[[0] * 20 + [1] + [0] * 20]))
    assert len(keys) == 3


def test_a_banner_is_read():
    image = Image.new("RGB", (640, 360), "navy")
    assert next(read_screens([image])) == ([], False)
    ImageDraw.Draw(image).text((20, 300), "Mayor resigns after flood inquiry", font_size=32)
    assert next(read_screens([image])) == (["Mayor resigns after flood inquiry"], False)


def test_faster_rcnn_loads_a_users_weights_and_gives_region_features(tmp_path):
    torch.manual_seed(0)
    model = FasterRcnn.build(91)
    for name, buffer in model.named_buffers():
        if name.endswith("bn3.weight"):
            buffer.zero_()  # keeps an untrained ResNet's activations small
    model.roi_heads.box_predictor.cls_score.bias.data[18] = 10
    save_file(model.state_dict(), tmp_path / "own.safetensors")
    detector = load_detector(f"faster-rcnn:{tmp_path / 'own.safetensors'}")
    detector.model.transform.min_size = (96,)
    regions = detector(read_media(SAMPLE).frames[0].image)
    assert {detector.labels[region.probabilities.argmax()] for region in regions} == {"dog"}
    assert regions[0].feature.shape == (1024,)
    assert max(region.box[2] for region in regions) == pytest.approx(640, abs=80)


def test_faster_rcnn_refuses_a_pickle(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "own.pth")
    with pytest.raises(InputError, match=r"own\.pth"):
        load_detector(f"faster-rcnn:{tmp_path / 'own.pth'}")
