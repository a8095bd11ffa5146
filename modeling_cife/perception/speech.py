"""Timed English sentences from sound of any length.

Whisper invents words over silence and music, and an invented transcript becomes a false accusation. So it hears only
the stretches in which a voice activity detector finds speech.
"""

import re
import zlib
from functools import cache
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor, LogitsProcessor, LogitsProcessorList
from transformers.modeling_outputs import BaseModelOutput

from ..pretrained import load_model, load_preprocessor, quiet
from .media import SAMPLE_RATE
from .observations import Observation, timed_sentences

WINDOW_SECONDS = 28
BATCH_SIZE = 4
MAX_PAUSE_SECONDS = 3
MAX_TOKENS_PER_SECOND = 8
MIN_SEGMENT_SECONDS = 0.2
MIN_LOG_PROBABILITY = -1.0
MAX_COMPRESSION = 2.4
LOOP = re.compile(r"(\b\w.{0,80}?[\s,.!?]+)\1{2,}", re.IGNORECASE)
SOUND_NOTE = re.compile(r"\[[^\]]*\]|♪")


def transcribe(audio: np.ndarray, name: str, device: str, offset: float = 0.0) -> list[Observation]:
    """`offset` is when the sound starts. What is said before the first frame is placed at 0."""
    sentences: list[Observation] = []
    windows = speech_windows(audio)
    for first in range(0, len(windows), BATCH_SIZE):
        batch = windows[first : first + BATCH_SIZE]
        sounds = [audio[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)] for start, end in batch]
        for (start, _), segments in zip(batch, _recognise(sounds, name, device), strict=True):
            sentences += timed_sentences(
                [(max(0, offset + start + a), max(0, offset + start + b), text) for a, b, text in segments]
            )
    return sentences


def speech_windows(audio: np.ndarray) -> list[tuple[float, float]]:
    """Stretches of speech in seconds, joined across short pauses while they fit Whisper's window."""
    windows: list[tuple[float, float]] = []
    for span in _voice_detector()(audio):
        start, end = span["start"] / SAMPLE_RATE, span["end"] / SAMPLE_RATE
        if windows and start - windows[-1][1] < MAX_PAUSE_SECONDS and end - windows[-1][0] <= WINDOW_SECONDS:
            start = windows.pop()[0]
        windows.append((start, end))
    return windows


@cache
def _voice_detector() -> Any:
    threads = torch.get_num_threads()
    import silero_vad  # Importing it sets torch to one thread for the whole process.

    torch.set_num_threads(threads)
    model = silero_vad.load_silero_vad(sequence=True)
    return lambda audio: silero_vad.get_speech_timestamps_sequence(
        audio, model, max_speech_duration_s=WINDOW_SECONDS, min_silence_duration_ms=300, speech_pad_ms=300
    )


@quiet()
@torch.no_grad()
def _recognise(sounds: list[np.ndarray], name: str, device: str) -> list[list[tuple[float, float, str]]]:
    """Each window's segments, or none where Whisper is guessing."""
    model, processor = load_model(AutoModelForSpeechSeq2Seq, name, device), load_preprocessor(name, AutoProcessor)
    features = processor(sounds, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features.to(device, model.dtype)
    states = torch.cat([model.get_encoder()(window).last_hidden_state for window in features.split(1)])
    languages = processor.tokenizer.convert_ids_to_tokens(
        model.detect_language(encoder_outputs=BaseModelOutput(states))
    )
    found: list[list[tuple[float, float, str]]] = [[] for _ in sounds]
    for task in ("transcribe", "translate"):
        rows = [row for row, language in enumerate(languages) if (language == "<|en|>") == (task == "transcribe")]
        if not rows:
            continue
        seconds = [len(sounds[row]) / SAMPLE_RATE for row in rows]
        limits = [20 + round(length * MAX_TOKENS_PER_SECOND) for length in seconds]
        sequences = model.generate(
            encoder_outputs=BaseModelOutput(states[rows]),
            language=[languages[row] for row in rows],
            task=task,
            return_timestamps=True,
            force_unique_generate_call=True,
            max_length=max(limits),
            logits_processor=LogitsProcessorList([watch := _Confidence()]),
        )
        confidences = torch.stack(watch.steps, dim=1)  # (rows, steps)
        prompt = sequences.shape[1] - len(watch.steps)
        for row, tokens, confidence, length, limit in zip(rows, sequences, confidences, seconds, limits, strict=True):
            written = int((tokens[prompt : prompt + limit] != processor.tokenizer.eos_token_id).sum())
            if confidence[: written + 1].mean() >= MIN_LOG_PROBABILITY:
                text = processor.decode(
                    tokens[: prompt + written], skip_special_tokens=True, decode_with_timestamps=True
                )
                found[row] = parse_segments(text, length)
    return found


class _Confidence(LogitsProcessor):
    """Notes the log-probability of each step's likeliest token."""

    def __init__(self) -> None:
        self.steps: list[torch.Tensor] = []

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        self.steps.append(scores.log_softmax(-1).amax(-1))
        return scores


def parse_segments(decoded: str, seconds: float) -> list[tuple[float, float, str]]:
    """Whisper's timed text, less its loops and whatever it places after the end of the sound."""
    parts = re.split(r"<\|(\d+\.\d+)\|>", decoded)
    times = [min(float(time), seconds) for time in parts[1::2]] + [seconds]  # the last segment may not be closed
    spoken = " ".join(parts[2::2]).encode()
    is_looping = len(spoken) > MAX_COMPRESSION * len(zlib.compress(spoken))
    segments = []
    heard: list[list[str]] = []
    for start, end, text in zip(times, times[1:], parts[2::2], strict=False):
        text = LOOP.sub(r"\1", SOUND_NOTE.sub("", text) + " ").strip()
        words = re.findall(r"\w+", text.lower())
        if words and end - start >= MIN_SEGMENT_SECONDS and words not in (heard if is_looping else heard[-1:]):
            segments.append((start, end, text))
            heard.append(words)
    return segments
