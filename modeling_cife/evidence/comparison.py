"""Weighs the signals into a suspicion of each fault, and picks the evidence that shows it."""

import json
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import pretrained
from ..labels import CONSISTENT_BELOW, FAULTS, MISLEADING_ABOVE, Reason
from ..perception.observations import Clip, Observation
from .case import Case
from .entailment import entail
from .language import is_english
from .signals import Signals, measure, ramp
from .similarity import Meanings

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
MAX_EVIDENCE = 5
SENTENCES_TO_QUOTE = 4
WORDS_OF_A_TOPIC = 15
LOOSELY_RELATED = 0.25
CLEAR_CONFLICT = 0.5
# Captions count only as read together: one by one, the "before" of a before-and-after clip contradicts its title.
CONFLICTS = ("said_against", "all_against", "neither_said_nor_seen")

# For each fault's name, a logistic regression: a weight for each signal's name, and "bias".
Weights = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Comparer:
    entailer: str = pretrained.DEBERTA
    second_entailer: str = pretrained.MINILM_NLI
    weights: Weights = field(default_factory=lambda: json.loads(WEIGHTS_FILE.read_bytes()))
    image_encoder: str = pretrained.SIGLIP
    device: str = "cpu"

    def __call__(
        self, title: str, clip: Clip, meanings: Meanings, find_evidence: bool = True, signals: Signals | None = None
    ) -> Case:
        """Pass `signals` to judge a post that was already measured."""
        if not is_english(title):
            return Case(title, clip, abstain=Reason.UNREADABLE)
        signals = signals or self.measure(title, clip, meanings)
        if not signals.words and not signals.captions:
            return Case(title, clip, abstain=Reason.NONE)
        suspicions = suspect(signals, self.weights)
        evidence = self._evidence(title, clip, meanings, signals, suspicions) if find_evidence else []
        return Case(title, clip, evidence, suspicions)

    def measure(self, title: str, clip: Clip, meanings: Meanings) -> Signals:
        """Supplied text in another language is left out: it would look unrelated to any title."""
        for part, text in (("speech", clip.transcript), ("footage", clip.description)):
            if text and getattr(clip, part)[0].start is None and not is_english(text):
                clip = replace(clip, **{part: []})
        return measure(title, clip, meanings, self.entailer, self.second_entailer, self.image_encoder, self.device)

    def _evidence(
        self, title: str, clip: Clip, meanings: Meanings, signals: Signals, suspicions: tuple[float, ...]
    ) -> list[Observation]:
        """What shows the likeliest fault, or else what best supports the title. Then whatever is closest to it."""
        fault = FAULTS[suspicions.index(max(suspicions))] if max(suspicions) >= CONSISTENT_BELOW else None
        closest = meanings.ranked(signals.words + signals.captions)

        def most(observations: list[Observation], reading: int) -> Observation:
            """The one that most entails (0) or contradicts (1) the title, among those on its subject."""

            def strength(seen: Observation) -> float:
                readings = signals.readings.get(seen) or entail(seen.text, title, self.entailer, self.device)
                return (0.5 + readings[reading] - readings[1 - reading] / 4) * (0.1 + max(0.0, meanings.to_title(seen)))

            return max(observations, key=strength)

        words = signals.words[:SENTENCES_TO_QUOTE]
        if fault is None:
            lead = most(words + signals.captions, 0)
        elif fault == Reason.CD:
            in_words = not signals.captions or signals.values["said_against"] > signals.values["shown_against"] / 2
            lead = most(words if words and in_words else signals.captions, 1)
        elif fault == Reason.ST and signals.splice:
            start, end = signals.splice.start, signals.splice.end
            inside = [seen for seen in clip.footage if seen.start is not None and start <= seen.start < end]
            lead = (meanings.ranked(inside) or [Observation("footage", "A different scene", start, end)])[-1]
        elif max(suspicions) <= MISLEADING_ABOVE and fault == Reason.UNRELATED:
            lead = closest[0]
        else:  # what the video is about instead
            by_speech = fault == Reason.SV or not clip.footage or len(clip.transcript.split()) >= WORDS_OF_A_TOPIC
            part = (clip.speech if by_speech else clip.footage) or closest
            gist = meanings.gist(part)
            lead = max(part, key=lambda seen: float(meanings.of[seen] @ gist))
        return [lead, *(seen for seen in closest if seen.text != lead.text)][:MAX_EVIDENCE]


def probability(values: dict[str, float], weights: dict[str, float]) -> float:
    return 1 / (
        1 + math.exp(-sum(weight * (1 if name == "bias" else values[name]) for name, weight in weights.items()))
    )


def suspect(signals: Signals, weights: Weights) -> tuple[float, ...]:
    """The probability of each of `FAULTS`. What is only a doubt stays within the `unsure` band."""
    values, splice = signals.values, signals.splice
    twisted, unrelated, spliced, dubbed = (probability(values, weights[fault.name]) for fault in FAULTS)
    # Real titles word things loosely. Faint conflicts add up to a doubt, and only a clear one to an accusation.
    if max(values[name] for name in CONFLICTS) < CLEAR_CONFLICT:
        twisted = _doubt(twisted)
    if _subject_is_open(values):
        unrelated = _doubt(unrelated)
    if unrelated > MISLEADING_ABOVE:
        unrelated, twisted = max(unrelated, twisted), twisted * (1 - unrelated)
    # A title with nothing for it is not consistent just because nothing is against it.
    unrelated = max(unrelated, 0.5 * (1 - ramp(max(values["related"], values["supported"]), 0.3, 0.6)))

    # Honest news cuts between unlike scenes all the time. Only an off-subject break in one scene is an accusation.
    if not splice:
        spliced = 0.0
    elif splice.is_filler or not splice.breaks_one_scene or splice.off_subject < 0.4:
        spliced = _doubt(spliced)
    # Honest footage often has bystanders' chatter. Only sustained speech on another subject is an accusation.
    if not (values["speech_length"] and values["has_footage"]):
        dubbed = 0.0
    elif values["speech_length"] < 1 or dubbed < 0.9:
        dubbed = _doubt(dubbed)
    # Under a false title, footage and speech are both off its subject without having been tampered with.
    title_fits = 1 - ramp(max(twisted, unrelated), MISLEADING_ABOVE, 0.8)
    return twisted, unrelated, spliced * title_fits, dubbed * title_fits


def _subject_is_open(values: dict[str, float]) -> bool:
    """Whether the video could be about the title although it does not seem to be."""
    if values["related"] > LOOSELY_RELATED:
        return True
    if not values["has_footage"]:
        return values["speech_length"] < 1
    # Someone at a lectern or a desk, who is hardly heard, could be speaking of anything.
    return bool(values["is_filler"] and values["speech_length"] < 0.4)


def _doubt(suspicion: float) -> float:
    """Squeeze what would be an accusation into the `unsure` band, keeping the order."""
    if suspicion <= CONSISTENT_BELOW:
        return suspicion
    return CONSISTENT_BELOW + (MISLEADING_ABOVE - CONSISTENT_BELOW) * ramp(suspicion, CONSISTENT_BELOW, 1.01)
