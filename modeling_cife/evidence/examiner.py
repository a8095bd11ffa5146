"""Lays a title's claims beside the passages that bear on them. It decides nothing: that is for the model's judge."""

from dataclasses import dataclass, replace

from ..core.labels import Doubt, Reason
from ..perception.observations import Clip, Observation
from ..posts.language import is_english
from ..runtime import pretrained
from .case import UNNAMED_SCENE, Case, Question
from .claims import Claim, find_claims
from .echoes import less_echoes
from .glimpses import with_glimpses
from .losses import is_unheard
from .passages import borne_out, choose_passages
from .quotations import find_quotations
from .signals import WORDS_OF_A_SUBJECT, measure
from .similarity import Meanings
from .splices import Splice


@dataclass(frozen=True)
class Examiner:
    """
    Args:
        max_words: How much of the video the judge reads for each claim.
        caption_seen: The image encoder's cosine from which a caption counts as borne out by a frame.
        caption_said: The sentence encoder's cosine from which it counts as borne out by another caption.
    """

    max_words: int = 280
    caption_seen: float = 0.06
    caption_said: float = 0.6
    sentence_encoder: str = pretrained.MINILM
    image_encoder: str = pretrained.SIGLIP
    captioner: str = pretrained.SMOLVLM
    device: str = "cpu"

    def __call__(self, title: str, clip: Clip) -> Case:
        claims = find_claims(title)
        if claims and not is_english(" ".join(claim.text for claim in claims)):
            return Case(title, clip, abstain=Doubt.NOT_UNDERSTOOD)
        clip = with_glimpses(clip, claims, self.image_encoder, self.captioner, self.device, self.caption_seen)
        usable, meanings = self.admit(title, claims, readable := _less_foreign(clip))
        questions = [self.ask(title, claim, usable, meanings) for claim in claims]
        if not usable.observations:
            doubt = Doubt.NOT_UNDERSTOOD if is_unheard(clip) or readable.footage != clip.footage else Doubt.NOT_FOUND
            return Case(title, clip, questions=questions, abstain=doubt)
        signals, splice = measure(usable, is_unheard(clip), meanings, self.image_encoder, self.device)
        leads = _leads(usable, meanings, splice)
        return Case(title, clip, [], questions, leads, signals, meanings.between_parts(usable))

    def admit(self, title: str, claims: list[Claim], clip: Clip) -> tuple[Clip, Meanings]:
        """The part of the clip that counts as evidence."""
        clip, claimed = less_echoes(clip, title, claims), " ".join(claim.text for claim in claims)
        meanings = Meanings(claimed, clip, self.sentence_encoder, self.device)
        return borne_out(
            clip, meanings, self.image_encoder, self.device, self.caption_seen, self.caption_said
        ), meanings

    def ask(self, title: str, claim: Claim, clip: Clip, meanings: Meanings) -> Question:
        quotations = find_quotations(title, claim.quoted, clip.observations)
        around = [seen for quotation in quotations for seen in quotation.around]
        return Question(claim, choose_passages(claim.text, clip, meanings, self.max_words, around), quotations)


def _less_foreign(clip: Clip) -> Clip:
    """Text in another language would look unrelated to any title."""
    speech, footage = ([seen for seen in part if seen.language == "en"] for part in (clip.speech, clip.footage))
    return replace(clip, speech=speech, footage=footage)


def _leads(clip: Clip, meanings: Meanings, splice: Splice | None) -> dict[Reason, Observation]:
    """What would show each fault that lies in no single claim."""
    by_speech = not clip.footage or len(clip.transcript.split()) >= WORDS_OF_A_SUBJECT
    subject = (clip.speech if by_speech else clip.footage) or clip.observations
    leads = {Reason.UNRELATED: meanings.most_typical(subject)}
    if clip.speech:
        leads[Reason.SV] = meanings.most_typical(clip.speech)
    if splice:
        inside = [seen for seen in clip.footage if seen.start is not None and splice.start <= seen.start < splice.end]
        unnamed = Observation("footage", UNNAMED_SCENE, splice.start, splice.end)
        leads[Reason.ST] = (meanings.ranked(inside) or [unnamed])[-1]
    return leads
