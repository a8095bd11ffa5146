"""The names that the model, the processor and the training data share."""

from enum import IntEnum

TASK = "fake-news-video-explanation"
ASPECT_NAMES = {
    "CD": "Contextual dishonesty",
    "ST": "Splice tampering",
    "SV": "Synthetic voiceover",
    "CA": "Contrived absurdity",
}
ASPECTS = tuple(ASPECT_NAMES)
IGNORE = -100
MAX_LABEL_TOKENS = 160
# A score between these two is `unsure`.
CONSISTENT_BELOW, MISLEADING_ABOVE = 0.4, 0.6


class Verdict(IntEnum):
    CONSISTENT = 0
    UNSURE = 1
    MISLEADING = 2


class Reason(IntEnum):
    """What an explanation argues. The first four are the aspects, in order. An unrelated title counts as CD."""

    CD = 0
    ST = 1
    SV = 2
    CA = 3
    UNRELATED = 4
    NONE = 5
    UNREADABLE = 6


# What comparing a title with a clip can find wrong, in the order of the model's `suspicions` input.
FAULTS = (Reason.CD, Reason.UNRELATED, Reason.ST, Reason.SV)


class Segment(IntEnum):
    """Where an input token comes from. Padding and the words that introduce a part are `MARKUP`."""

    MARKUP = 0
    TITLE = 1
    FOOTAGE = 2
    SPEECH = 3
    SCREEN = 4
    OBJECTS = 5
    FRAMES = 6
