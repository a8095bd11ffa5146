"""From labelled posts to a trained and calibrated judge."""

import random
from collections.abc import Sequence
from copy import copy

from datasets import DatasetDict
from tqdm.auto import tqdm

from ..configuration_cife import CUT_OFFS, JUDGE_SHAPE
from ..data.languages import SOURCE, foreign_records, foreign_titles
from ..data.pairs import make_pairs
from ..data.sources import Record, read_sources
from ..data.tampering import scraps, tamper
from ..data.titles import HONEST_KINDS, Titled, written_titles
from ..modeling_cife import CifeForExplanationGeneration
from ..perception.observations import Clip
from ..processing_cife import CifeProcessor
from .arguments import CifeTrainingArguments, RecipeArguments
from .assembly import set_judge
from .calibration import MIN_HONEST, calibrate, can_calibrate, read_titles
from .judge_rows import DOCUMENTS, deconfound, encode_titles, own_titles, public_titles, training_titles
from .judge_trainer import fit_judge
from .rows import observe_rows

FRESH_LEARNING_RATE, LEARNING_RATE = 3e-4, 1e-4
FRESH_CLAIMS_IN_A_STEP, CLAIMS_IN_A_STEP = 32, 16
RATE_RANK = 16  # a narrower adapter takes larger steps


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
    is_multilingual, seed = recipe.multilingual_judge, arguments.seed
    bench, records = model.bench(is_multilingual), read_sources(recipe.judge_data) if recipe.judge_data else []
    judge = bench.judge
    written = {split: written_titles(split) for split in ("train", "validation")}
    if is_multilingual:
        (processor := copy(processor)).evidence = processor.evidence | {"always_multilingual": True}
        records = [record for record in records if record.source not in DOCUMENTS] + foreign_records(records)
        written = {"train": written["train"] + foreign_titles("train"), "validation": foreign_titles("validation")}
    chosen = list(range(len(data["train"])))
    random.Random(seed).shuffle(chosen)
    own, held_out = data["train"].select(chosen[: recipe.judge_rows]), data["validation"]
    given = own_titles(own, [clips[place] for place in chosen[: recipe.judge_rows]], is_multilingual)
    given += public_titles(records, "train", processor)
    is_fresh = not judge.finding_head.weight.any()
    size = FRESH_CLAIMS_IN_A_STEP if is_fresh else CLAIMS_IN_A_STEP
    titles = training_titles(given, written["train"], is_fresh, seed, max(0, arguments.max_steps) * size)
    if not (rows := list(encode_titles(tqdm(titles, desc="Finding passages"), model, processor))):
        return
    if not judge.ieam.rationales.any():
        judge.ieam.rationales.copy_(model.ieam.prototypes)
    rate = (FRESH_LEARNING_RATE if is_fresh else LEARNING_RATE) * (RATE_RANK / bench.config.judge_rank) ** 0.5
    rows = rows if is_multilingual else deconfound(rows, model)
    fit_judge(judge.to(model.device), rows, arguments, recipe.judge_epochs, rate, size)
    if records or sum(not aspect for aspect in held_out["aspect"]) >= MIN_HONEST:
        titles = own_titles(held_out, observe_rows(held_out, processor), is_multilingual)
        if validation := validation_titles(titles, records, processor):
            readings = read_titles(validation + written["validation"], model, processor)
            if is_multilingual:  # the English sources stand in, together, for titles that people wrote
                readings.sources[readings.sources != SOURCE] = ""
            calibrate(bench, readings, is_multilingual)
            set_judge(model, {name: getattr(bench.config, name) for name in (*JUDGE_SHAPE, *CUT_OFFS)}, is_multilingual)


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
    ]
