"""Looks for a title's claims in the scenes that have no caption, before they are said to be absent."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import torch

from ..perception.captions import caption
from ..perception.embeddings import embed_for_images
from ..perception.observations import Clip, Observation, from_jpeg
from .claims import Claim

MAX_GLIMPSES = 4


def with_glimpses(
    clip: Clip, claims: Sequence[Claim], image_encoder: str, captioner: str, device: str, seen: float
) -> Clip:
    """The clip with a caption for each claim's closest glimpse, if the image encoder's cosine is at least `seen`."""
    if not (claims and clip.glimpses):
        return clip
    pictures = torch.stack([glimpse.embedding for glimpse in clip.glimpses])
    cosines, places = (embed_for_images([claim.text for claim in claims], image_encoder, device) @ pictures.T).max(-1)
    closest = dict.fromkeys(int(places[claim]) for claim in cosines.argsort(descending=True) if cosines[claim] >= seen)
    captions = [
        Observation("footage", text, glimpse.start, glimpse.end)
        for glimpse in (clip.glimpses[place] for place in list(closest)[:MAX_GLIMPSES])
        if (text := _caption(glimpse.jpeg, captioner, device))
    ]
    return replace(clip, footage=sorted(clip.footage + captions, key=lambda caption: caption.start or 0))


@lru_cache(maxsize=32)
def _caption(jpeg: torch.Tensor, captioner: str, device: str) -> str:
    """A tensor is known by its identity, so this serves several titles of one clip."""
    return caption([from_jpeg(jpeg)], captioner, device)[0]
