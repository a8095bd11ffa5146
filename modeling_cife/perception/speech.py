"""Timed English sentences from sound of any length, and the stretches of speech that could not be made out.

Whisper invents words over silence and music, and an invented transcript becomes a false accusation. So it hears only
the stretches in which a voice activity detector finds speech. It writes one language at a time and skips any other,
so a window is split where its language changes. What it leaves out all the same is heard again alone.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np
import torch
from torch import Tensor

from ..runtime.pretrained import quiet
from .observations import Damage, Observation, timed_sentences
from .voices import MAX_VOICE_SECONDS, SAMPLE_RATE, Span, find_voices
from .whisper import STATES_IN_A_SECOND, Impression, Segment, Whisper

BATCH_SIZE = 4
MAX_PAUSE_SECONDS = 3
PIECE_SECONDS = 6
MIN_LOST_SECONDS = 3  # of voice: about the shortest sentence that could decide a title
UNLIKELY_LANGUAGE, LIKELY_LANGUAGE = 0.2, 0.5
MIN_TRANSLATED_SHARE = 0.85

Found = dict[bool, list[Observation | Damage]]  # by whether English was spoken


@quiet()
@torch.no_grad()
def transcribe(audio: np.ndarray, name: str, device: str) -> list[Observation | Damage]:
    windows = speech_windows(audio)
    found: Found = {True: [], False: []}
    for first in range(0, len(windows), BATCH_SIZE):
        whisper = Whisper(name, device)
        batch = [_Stretch(pieces, audio, whisper) for pieces in windows[first : first + BATCH_SIZE]]
        missed = _hear([part for window in batch for part in window.by_language()], found)
        for lost in _hear([part for stretch in missed for part in stretch.halves_if(stretch in batch)], found):
            if lost.impression.is_speech:
                found[lost.impression.language == "en"].append(_lost(lost.start, lost.end))
    return sorted(found[True] + _trusted(found[False]), key=lambda item: item.start or 0)


def speech_windows(audio: np.ndarray) -> list[tuple[Span, ...]]:
    """The voices in short pieces, grouped across short pauses while they fit Whisper's window."""
    windows: list[tuple[Span, ...]] = []
    for start, end in find_voices(audio):
        pieces = tuple(pairwise(np.linspace(start, end, math.ceil((end - start) / PIECE_SECONDS) + 1).tolist()))
        if windows and start - windows[-1][-1][1] < MAX_PAUSE_SECONDS and end - windows[-1][0][0] <= MAX_VOICE_SECONDS:
            pieces = windows.pop() + pieces
        windows.append(pieces)
    return windows


@dataclass(frozen=True, eq=False)
class _Stretch:
    pieces: tuple[Span, ...]
    audio: np.ndarray
    whisper: Whisper

    @property
    def start(self) -> float:
        return self.pieces[0][0]

    @property
    def end(self) -> float:
        return self.pieces[-1][1]

    @property
    def is_long(self) -> bool:
        return sum(end - start for start, end in self.pieces) >= MIN_LOST_SECONDS

    @cached_property
    def states(self) -> Tensor:
        return self.whisper.encode(self.audio[round(self.start * SAMPLE_RATE) : round(self.end * SAMPLE_RATE)])

    @cached_property
    def impression(self) -> Impression:
        return self.whisper.impression(self.states)

    def by_language(self) -> list["_Stretch"]:
        """The states of one piece only hint at its language, so a run of odd pieces is then heard alone."""
        own = self.impression.language

        def is_odd(piece: Span) -> bool:
            first, last = (round((time - self.start) * STATES_IN_A_SECOND) for time in piece)
            return self.whisper.impression(self.states[:, first : last + 1]).languages[own] < UNLIKELY_LANGUAGE

        def is_other(run: _Stretch) -> bool:
            parts = (run._of(pieces).impression for pieces in (run.pieces, *zip(run.pieces)))
            return run.is_long and any(p.languages[own] < UNLIKELY_LANGUAGE and p.is_speech for p in parts)

        runs = [(odd, self._of(tuple(pieces))) for odd, pieces in groupby(self.pieces, is_odd)]
        groups = groupby(runs, lambda pair: pair[0] and is_other(pair[1]))
        return [self._of(sum((run.pieces for _, run in group), ())) for _, group in groups]

    def halves_if(self, is_whole: bool) -> list["_Stretch"]:
        middle = len(self.pieces) // 2
        can_halve = is_whole and self.end - self.start > 2 * PIECE_SECONDS
        return [self._of(self.pieces[:middle]), self._of(self.pieces[middle:])] if can_halve else [self]

    def unwritten(self, segments: list[Segment]) -> list["_Stretch"]:
        """The voice that lies between the segments."""
        edges = [self.start, *(time for start, end, _ in segments for time in (start, end)), self.end]
        runs = (
            self._of(tuple((max(a, start), min(b, end)) for a, b in self.pieces if max(a, start) < min(b, end)))
            for start, end in zip(edges[::2], edges[1::2], strict=True)
        )
        return [run for run in runs if run.is_long]

    def _of(self, pieces: tuple[Span, ...]) -> "_Stretch":
        return self if pieces == self.pieces else replace(self, pieces=pieces)


def _hear(stretches: list[_Stretch], found: Found) -> list[_Stretch]:
    """Add their sentences, and return what was left out. What it cannot translate stays in its own language."""
    english = [stretch for stretch in stretches if stretch.impression.language == "en"]
    written = _write(english, "transcribe") | _write([s for s in stretches if s not in english], "translate")
    untranslated = [s for s in stretches if not written[s] and s not in english]
    written |= _write([s for s in untranslated if max(s.impression.languages.values()) > LIKELY_LANGUAGE], "transcribe")
    for stretch in stretches:
        spoken = stretch.impression.language
        language = spoken if stretch in untranslated else "en"
        found[spoken == "en"] += (
            replace(sentence, language=language) for sentence in timed_sentences(written[stretch])
        )
    return [run for stretch in stretches for run in stretch.unwritten(written[stretch])]


def _trusted(items: list[Observation | Damage]) -> list[Observation | Damage]:
    """Where it fails at much of the foreign speech, what it does translate is fluent and made up."""
    translated = [isinstance(item, Observation) and item.language == "en" for item in items]
    seconds = np.array([(item.end or 0) - (item.start or 0) for item in items])
    if seconds @ translated >= MIN_TRANSLATED_SHARE * seconds.sum():
        return items
    return [
        _lost(item.start or 0, item.end or 0) if flag else item for item, flag in zip(items, translated, strict=True)
    ]


def _lost(start: float, end: float) -> Damage:
    return Damage("speech", round(start, 2), round(end, 2), False)


def _write(stretches: list[_Stretch], task: str) -> dict[_Stretch, list[Segment]]:
    if not stretches:
        return {}
    states, seconds = torch.cat([s.states for s in stretches]), [s.end - s.start for s in stretches]
    found = stretches[0].whisper.write(states, seconds, [s.impression.language for s in stretches], task)
    return {
        stretch: [(stretch.start + start, stretch.start + end, text) for start, end, text in segments]
        for stretch, segments in zip(stretches, found, strict=True)
    }
