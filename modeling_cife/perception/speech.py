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
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

from ..pretrained import load_model, load_preprocessor, quiet
from .media import SAMPLE_RATE
from .observations import Observation, timed_sentences

WINDOW_SECONDS = 28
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
    for start, end in speech_windows(audio):
        segments = _recognise(audio[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)], name, device)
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
def _recognise(audio: np.ndarray, name: str, device: str) -> list[tuple[float, float, str]]:
    """One window's segments, or none if Whisper is guessing."""
    model, processor = load_model(AutoModelForSpeechSeq2Seq, name, device), load_preprocessor(name, AutoProcessor)
    seconds = len(audio) / SAMPLE_RATE
    features = processor(audio, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
    encoded = model.get_encoder()(features.to(device, model.dtype))
    language = processor.tokenizer.decode(model.detect_language(encoder_outputs=encoded))
    output = model.generate(
        encoder_outputs=encoded,
        language=language,
        task="transcribe" if language == "<|en|>" else "translate",
        return_timestamps=True,
        force_unique_generate_call=True,
        max_length=20 + round(seconds * MAX_TOKENS_PER_SECOND),
        return_dict_in_generate=True,
        output_scores=True,
    )
    if torch.cat(output.scores).log_softmax(-1).amax(-1).mean() < MIN_LOG_PROBABILITY:
        return []
    return parse_segments(
        processor.decode(output.sequences[0], skip_special_tokens=True, decode_with_timestamps=True), seconds
    )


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
