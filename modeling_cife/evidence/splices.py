"""Finds the stretch of footage that belongs least with the rest."""

from dataclasses import dataclass
from itertools import combinations, pairwise
from statistics import fmean

import torch
from torch import Tensor

from ..perception.observations import Shot

MIN_SECONDS = 0.7
MAX_SHARE = 0.65
MIN_SHOTS_OF_AN_EDIT = 3
MAX_SHOTS = 55  # the longest. Among hundreds, some run always looks odd.
# SigLIP's cosine between frames of unrelated scenes, and between frames of one scene.
OTHER_SCENE, SAME_SCENE = 0.4, 0.85
# The range of a text's cosine with a picture, from nothing in common to loosely related.
OFF_SUBJECT, ON_SUBJECT = -0.04, 0.08


@dataclass(frozen=True)
class Splice:
    """
    Args:
        apart: How unlike every other frame it is, beyond what is usual for this video's shots.
        off_subject: How little it has to do with the title and the speech.
        resumes: How far the footage after it continues the footage before it.
        one_scene: How far all that comes before it and after it is one scene.
        filler: How much it looks like a presenter, an interview or a graphic.
    """

    start: float
    end: float
    apart: float
    off_subject: float
    resumes: float
    one_scene: float
    filler: float

    @property
    def strength(self) -> float:
        return self.apart + self.off_subject + self.resumes / 2


def find_splice(shots: list[Shot], subjects: Tensor, fillers: Tensor) -> Splice | None:
    """The most suspect run of shots. `subjects` and `fillers` are texts embedded in the frames' space."""
    shots = sorted(sorted(shots, key=lambda shot: shot.start - shot.end)[:MAX_SHOTS], key=lambda shot: shot.start)
    frames = torch.cat([shot.embeddings for shot in shots])
    alike = ((frames @ frames.T - OTHER_SCENE) / (SAME_SCENE - OTHER_SCENE)).clamp(0, 1)
    on_subject = (((frames @ subjects.T).amax(-1) - OFF_SUBJECT) / (ON_SUBJECT - OFF_SUBJECT)).clamp(0, 1)
    edges = [0, *torch.tensor([len(shot.embeddings) for shot in shots]).cumsum(0).tolist()]
    shot_of = torch.bucketize(torch.arange(len(frames)), torch.tensor(edges), right=True)
    elsewhere = alike * (shot_of[:, None] != shot_of)
    shots_apart = [1 - float(elsewhere[low:high].max()) for low, high in pairwise(edges)]
    candidates = []
    for first, after in combinations(range(len(edges)), 2):
        start, end, low, high = shots[first].start, shots[after - 1].end, edges[first], edges[after]
        if MIN_SECONDS <= end - start <= MAX_SHARE * (shots[-1].end - shots[0].start):
            to_rest = torch.cat([alike[low:high, :low], alike[low:high, high:]], dim=1)
            across, rest = alike[:low, high:], shots_apart[:first] + shots_apart[after:]
            usual = fmean(rest) if len(rest) >= MIN_SHOTS_OF_AN_EDIT else 0.0
            candidates.append(
                Splice(
                    start,
                    end,
                    apart=max(0.0, 1 - float(to_rest.max()) - usual),
                    off_subject=1 - float(on_subject[low:high].max()),
                    resumes=float(across.max()) if across.numel() else 0.0,
                    one_scene=float(across.mean()) if across.numel() else 0.0,
                    filler=float((frames[low:high] @ fillers.T).amax(-1).mean()),
                )
            )
    return max(candidates, key=lambda splice: splice.strength, default=None)
