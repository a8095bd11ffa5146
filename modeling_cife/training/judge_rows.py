"""Gathers the titles that the judge trains on and is calibrated with, and turns them into the Trainer's rows."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..core.labels import IGNORE, Finding
from ..data.corrections import with_right_words
from ..data.pairs import make_pairs
from ..data.sources import Record
from ..data.titles import HONEST_KINDS, KINDS, Titled, from_records
from ..encoding.claims import encode_question, stack_padded
from ..encoding.passage_words import passage_words
from ..encoding.posts import encode_regions
from ..evidence.claims import Claim, find_claims
from ..modeling_cife import CifeForExplanationGeneration
from ..perception.observations import Clip
from ..posts.language import is_english
from ..processing_cife import CifeProcessor
from .backdoor import confounding, likest_aspects, strata

PAIRS_FOR_A_POST = 1.5
# The written posts come with swaps and additions of their own.
WRITTEN_PAIRS = ("unrelated", "unrelated", "unrelated", "true_quotation", "cut_quotation", "misheard_name")
WRITTEN_PAIRS_SHARE = 0.12
DOCUMENTS = ("defacto", "factcg", "summedits")


def own_titles(rows: Iterable[dict[str, Any]], clips: Sequence[Clip], is_multilingual: bool = False) -> list[Titled]:
    """A data set's honest rows, and its fakes whose title is at fault. The English judge gets only English."""
    return [
        Titled(row["title"], clip, "false" if row["aspect"] else "honest")
        for row, clip in zip(rows, clips, strict=True)
        if row["aspect"] in (None, "CD")
        and clip.observations
        and (is_multilingual or (is_english(row["title"]) and all(seen.in_english for seen in clip.observations)))
    ]


def public_titles(records: Sequence[Record], split: str, processor: CifeProcessor) -> list[Titled]:
    return list(from_records((record for record in records if record.split == split), processor.perceiver))


def training_titles(
    given: list[Titled], written: list[Titled], is_fresh: bool, seed: int, most: int | None = None
) -> list[Titled]:
    """The `given` titles with their minimal pairs, and the `written` ones.

    A judge that already learned those gets as many again as there are new titles, so that it does not forget them.
    A short run can use only the `most` of them.
    """
    honest = [post for post in given if post.kind in HONEST_KINDS and post.source not in DOCUMENTS]
    honest = [post for post in honest if is_english(post.title)]  # pairs are made with English words
    titles = with_right_words(given + make_pairs(honest, round(PAIRS_FOR_A_POST * len(honest)), seed=seed))
    written = with_right_words(written)
    if not is_fresh:
        return titles + random.Random(seed).sample(written, min(len(titles), len(written)))
    written = random.Random(seed).sample(written, most) if most and most < len(written) else written
    honest = [post for post in written if post.kind in HONEST_KINDS and is_english(post.title)]
    return titles + written + make_pairs(honest, round(WRITTEN_PAIRS_SHARE * len(written)), WRITTEN_PAIRS, seed)


def encode_titles(
    titles: Iterable[Titled], model: CifeForExplanationGeneration, processor: CifeProcessor
) -> Iterator[dict[str, Tensor]]:
    """A row for each labelled claim. Its `meaning`, in English, is for `deconfound`."""
    examiner = processor.examiner
    meanings, is_multilingual = None, examiner.always_multilingual
    tokenizer = processor.judge_tokenizer(is_multilingual)
    for post in titles:
        claims, clip = find_claims(post.title), post.clip
        objects = name_objects(clip, model, processor)
        if clip.shots:
            clip, meanings = examiner.admit(post.title, claims, clip, is_multilingual)
        elif not meanings or meanings.clip != clip:
            meanings = examiner.meanings(post.title, clip, is_multilingual)
        for claim in _labelled_claims(post, claims):
            question = examiner.ask(post.title, claim, clip, meanings)
            # A pair's label does not hold once the passage that shows it is left out.
            if post.kind == "contradicted" and post.deciding and post.deciding not in question.passages:
                continue
            wrong = [word.is_in(post.wrong or ()) for word in claim.words]
            is_known = post.wrong is not None or post.kind == "supported"
            tokens = encode_question(question, question.passages, tokenizer, len(objects))
            yield tokens | {
                "objects": objects,
                **({} if is_multilingual else {"meaning": meanings.embed(claim.text)}),
                "allowed": torch.tensor([finding in KINDS[post.kind] for finding in Finding]),
                "wrong": torch.tensor([int(mark) if is_known else IGNORE for mark in wrong]),
                "deciding": torch.tensor(
                    question.passages.index(post.deciding) if post.deciding in question.passages else IGNORE
                ),
                "instead": _right_tokens(post, tokens, tokenizer),
            }


@torch.no_grad()
def name_objects(clip: Clip, model: CifeForExplanationGeneration, processor: CifeProcessor) -> Tensor:
    """(K, classes), as the model gives them to its judge."""
    return model.name_objects(**encode_regions(clip.objects[: processor.num_objects])).cpu()


def deconfound(rows: list[dict[str, Tensor]], model: CifeForExplanationGeneration) -> list[dict[str, Tensor]]:
    """The rows with their `confounding` in place of their `meaning`."""
    objects = torch.stack([row["objects"].sum(0).clamp(max=1) for row in rows])
    aspects = likest_aspects(torch.stack([row["meaning"] for row in rows]), model.judge.ieam.rationales.float().cpu())
    logits = confounding(strata(model.config, objects, aspects), torch.stack([row["allowed"] for row in rows]))
    return [
        {name: value for name, value in row.items() if name != "meaning"} | {"confounding": own}
        for row, own in zip(rows, logits, strict=True)
    ]


def collate_claims(rows: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {
        name: stack_padded([row[name] for row in rows], IGNORE * (name in ("wrong", "instead"))) for name in rows[0]
    }


def _right_tokens(post: Titled, tokens: dict[str, Tensor], tokenizer: Any) -> Tensor:
    marks = torch.full_like(tokens["claim_ids"], IGNORE)
    if post.right:
        for word in passage_words(tokens["claim_ids"], tokens["claim_parts"], tokenizer):
            marks[word.tokens] = word.is_among(post.right)
    return marks


def _labelled_claims(post: Titled, claims: list[Claim]) -> list[Claim]:
    """The claims that the title's label is true of. Where it is not known which, they are read as one."""
    if post.kind in ("honest", "fitting") or not claims:
        return claims
    if post.wrong:
        return [claim for claim in claims if any(a < claim.span[1] and claim.span[0] < b for a, b in post.wrong)]
    return [Claim(sum((claim.words for claim in claims), ()), sum((claim.quoted for claim in claims), ()))]
