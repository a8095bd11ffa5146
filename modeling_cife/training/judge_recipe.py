"""From labelled posts to a trained and calibrated judge."""

import random
from collections.abc import Sequence

from datasets import DatasetDict
from tqdm.auto import tqdm

from ..data.pairs import make_pairs
from ..data.sources import Record, read_sources
from ..data.tampering import scraps, tamper
from ..data.titles import HONEST_KINDS, Titled, written_titles
from ..modeling_cife import CifeForExplanationGeneration
from ..perception.observations import Clip
from ..processing_cife import CifeProcessor
from .arguments import CifeTrainingArguments, RecipeArguments
from .calibration import MIN_HONEST, calibrate, can_calibrate, read_titles
from .judge_rows import DOCUMENTS, deconfound, encode_titles, own_titles, public_titles, training_titles
from .judge_trainer import CLAIMS_IN_A_STEP, fit_judge
from .rows import observe_rows

FRESH_LEARNING_RATE, LEARNING_RATE = 4e-4, 1e-4


def train_judge(
    model: CifeForExplanationGeneration,
    processor: CifeProcessor,
    data: DatasetDict,
    clips: Sequence[Clip],
    recipe: RecipeArguments,
    arguments: CifeTrainingArguments,
) -> None:
    """It goes on from the judge that the model has. With too few validation posts, that judge's calibration stays."""
    if not (model.config.use_verdict and processor.use_evidence and recipe.judge_epochs):
        return
    records = read_sources(recipe.judge_data) if recipe.judge_data else []
    chosen, seed = list(range(len(data["train"]))), arguments.seed
    random.Random(seed).shuffle(chosen)
    own, held_out = data["train"].select(chosen[: recipe.judge_rows]), data["validation"]
    given = own_titles(own, [clips[place] for place in chosen[: recipe.judge_rows]]) + public_titles(
        records, "train", processor
    )
    is_fresh = not model.judge.finding_head.weight.any()
    titles = training_titles(given, is_fresh, seed, max(0, arguments.max_steps) * CLAIMS_IN_A_STEP)
    if rows := list(encode_titles(tqdm(titles, desc="Finding passages"), model, processor)):
        if not model.judge.ieam.rationales.any():
            model.judge.ieam.rationales.copy_(model.ieam.prototypes)
        rate = FRESH_LEARNING_RATE if is_fresh else LEARNING_RATE
        fit_judge(model.judge.to(model.device), deconfound(rows, model), arguments, recipe.judge_epochs, rate)
        if records or sum(not aspect for aspect in held_out["aspect"]) >= MIN_HONEST:
            titles = own_titles(held_out, observe_rows(held_out, processor))
            if validation := validation_titles(titles, records, processor):
                calibrate(model, read_titles(validation, model, processor))


def validation_titles(own: list[Titled], records: Sequence[Record], processor: CifeProcessor) -> list[Titled]:
    """Held-out titles, and unrelated, dubbed and spliced posts made from the honest ones.

    A data set's fakes are left out, since many are false in ways that their videos do not show.
    """
    public = [post for post in public_titles(records, "validation", processor) if post.kind != "unheard_swap"]
    titles = [post for post in own if post.kind in HONEST_KINDS] + public
    if not can_calibrate(titles):
        return []
    honest = [post for post in titles if post.kind in HONEST_KINDS and post.source not in DOCUMENTS]
    filmed = [post for post in honest if post.clip.shots]
    unseen = [post for post in honest if not post.clip.shots]
    unrelated = make_pairs(filmed * 2, len(filmed), ["unrelated"]) + make_pairs(honest, len(honest) // 5, ["unrelated"])
    return [
        *titles,
        *unrelated,
        *tamper(filmed),
        *scraps(filmed + unseen[: len(unseen) // 3]),
        *written_titles("validation"),
    ]
