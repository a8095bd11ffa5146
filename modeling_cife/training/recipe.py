"""From a FakeVE folder to a trained checkpoint."""

import logging
import random
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from tqdm.auto import tqdm
from transformers import GenerationConfig, Seq2SeqTrainingArguments, Trainer, set_seed

from ..checkpoints import STARTER, read_weights
from ..configuration_cife import CifeConfig
from ..errors import InputError
from ..evidence.case import Case, plain
from ..labels import ASPECT_NAMES, ASPECTS, IGNORE, Reason, Verdict
from ..modeling_cife import TOKENS_PER_CATEGORY, CifeForExplanationGeneration
from ..perception.embeddings import embed_sentences
from ..perception.objects import load_detector
from ..perception.observations import Clip
from ..processing_cife import CifeProcessor
from ..vocabulary import cluster_keywords, nearest_categories
from .counterfactuals import EVERY_EXPLANATION, make_counterfactuals, packaged_posts
from .dictionaries import fit_ivod, fit_word_weights, label_regions
from .examples import Example, constructed
from .fakeve import load_fakeve, row_post

logger = logging.getLogger(__name__)

UNSURE_SHARE = 0.25
MIN_KIND_SHARE = 0.1
LORA_LEARNING_RATE = 1e-3
PAPER_LEARNING_RATE = 1e-4
FULL_MATRICES = ("ieam.", "backbone.graph_weight", "region_projection.")


@dataclass
class RecipeArguments:
    config: str = field(metadata={"help": "A folder of hub_configs/."})
    data: str = field(metadata={"help": "A folder in FakeVE's layout."})
    videos: str | None = field(default=None, metadata={"help": "The rows' videos, if not in DATA/videos."})
    boxes: str | None = field(
        default=None, metadata={"help": "Labelled boxes in COCO format, to build Z on. Without them, the starter's Z."}
    )
    lora_rank: int | None = field(default=None, metadata={"help": "Replaces the config's. 0 trains in full."})
    counterfactuals: float = field(default=0.35, metadata={"help": "Constructed examples for each labelled row."})
    fake_repeats: int = field(
        default=1, metadata={"help": "Uses of each labelled fake in an epoch. Annotations take longest to learn."}
    )
    save_half: bool = field(default=False, metadata={"help": "Store the final weights as float16."})


@dataclass
class CifeTrainingArguments(Seq2SeqTrainingArguments):
    """The Trainer's arguments, with defaults that suit LoRA on BART."""

    learning_rate: float | None = None  # type: ignore[assignment]
    warmup_steps: float = 0.05
    train_sampling_strategy: str = "group_by_length"
    logging_steps: float = 20
    save_total_limit: int | None = 2
    dataloader_pin_memory: bool = torch.cuda.is_available()


def train(recipe: RecipeArguments, arguments: CifeTrainingArguments) -> CifeForExplanationGeneration:
    set_seed(arguments.seed)
    data = load_fakeve(recipe.data, recipe.videos)
    if not len(data["train"]):
        raise InputError(f"{recipe.data}: the training split is empty")
    if not Path(recipe.config, "config.json").is_file():
        raise InputError(f"{recipe.config}: no config.json")
    config = CifeConfig.from_pretrained(recipe.config)
    config.lora_rank = config.lora_rank if recipe.lora_rank is None else recipe.lora_rank
    has_processor = Path(recipe.config, "processor_config.json").is_file()
    processor = CifeProcessor.from_pretrained(recipe.config) if has_processor else CifeProcessor()
    processor.base_model, processor.perception["detector"] = config.base_model, config.detector

    clips = observe_rows(data["train"], processor)
    kinds = [processor.kind(clip) for clip in clips]
    processor.familiar_kinds = sorted({kind for kind in kinds if kinds.count(kind) >= MIN_KIND_SHARE * len(kinds)})
    labelled = label_rows(data["train"], clips, processor)
    count = round(recipe.counterfactuals * len(labelled))
    made = (
        make_counterfactuals(
            packaged_posts(arguments.seed), count, EVERY_EXPLANATION, processor.sentence_encoder, arguments.seed
        )
        if count
        else []
    )

    model = build_model(config, processor, labelled, recipe.boxes)
    model.config.explains_honest_posts = any(example.verdict == Verdict.CONSISTENT for example in labelled + made)
    if Path(recipe.config, "generation_config.json").is_file():
        model.generation_config.update(**GenerationConfig.from_pretrained(recipe.config).to_diff_dict())
    rows = encode_examples(labelled, processor, in_dictionary=True)
    fit_word_weights(model.reader, rows)

    rows += [row for row in rows if row["class_labels"]] * (recipe.fake_repeats - 1)

    validation = None
    if arguments.eval_strategy != "no":
        held_out = label_rows(data["validation"], observe_rows(data["validation"], processor), processor)
        validation = encode_examples(held_out, processor)
    arguments.label_names, arguments.prediction_loss_only = ["labels"], True
    trainer = Trainer(
        model,
        arguments,
        data_collator=processor.collate,
        train_dataset=rows + encode_examples(made, processor),  # type: ignore[arg-type]
        eval_dataset=validation,  # type: ignore[arg-type]
        processing_class=processor,
        optimizer_cls_and_kwargs=_optimizer(model, arguments),
    )
    trainer.train(arguments.resume_from_checkpoint)
    trainer.save_model()
    if trainer.is_world_process_zero():
        _finish(model, Path(arguments.output_dir or "."), recipe.save_half)
    return model


def observe_rows(rows: Dataset, processor: CifeProcessor) -> list[Clip]:
    posts = [row_post(row) for row in rows]
    return [processor.observe(post) if post else Clip() for post in tqdm(posts, desc="Reading posts")]


def label_rows(rows: Dataset, clips: list[Clip], processor: CifeProcessor) -> list[Example]:
    """A fake is explained by its annotation. An honest post is explained by quoting what best supports its title.

    FakeVE has no honest posts, and other corpora's notes on them often accuse them all the same.
    """
    rng, examples = random.Random(0), []
    for row, clip in zip(tqdm(rows, desc="Finding evidence"), clips, strict=True):
        post = row_post(row)
        case = processor.examine(post, clip, compare=False) if post else Case(row["title"], clip, familiar=True)
        if row["aspect"] is None:
            verdict = Verdict.UNSURE if rng.random() < UNSURE_SHARE or not case.evidence else Verdict.CONSISTENT
            examples.append(Example(case, verdict, Reason.NONE, constructed(case, verdict).explanation, annotated=True))
        elif row["annotation"]:
            examples.append(
                Example(case, Verdict.MISLEADING, Reason[row["aspect"]], plain(row["annotation"]), annotated=True)
            )
        else:
            raise InputError(f"the fake {row['video_id']!r} has no annotation to learn from")
    return examples


def encode_examples(
    examples: list[Example], processor: CifeProcessor, in_dictionary: bool = False
) -> list[dict[str, Tensor]]:
    """With `in_dictionary`, the fakes are C's entries in order, and each is told which is its own."""
    rows, entries = [], 0
    for example in examples:
        is_fake = example.verdict == Verdict.MISLEADING
        answer = {
            "conditions": [example.verdict, example.reason],
            "class_labels": (1 + example.reason if is_fake else 0) if example.annotated else IGNORE,
            "own_rows": entries if in_dictionary and is_fake else -1,
        }
        entries += is_fake
        rows.append(
            processor.encode(example.case, example.explanation) | {k: torch.tensor(v) for k, v in answer.items()}
        )
    return rows


def build_model(
    config: CifeConfig, processor: CifeProcessor, labelled: list[Example], boxes: str | None
) -> CifeForExplanationGeneration:
    """An untrained model with both dictionaries filled from the training rows. It sets the processor's categories."""
    encoder = processor.sentence_encoder
    fakes = [example for example in labelled if example.verdict == Verdict.MISLEADING]
    rationales = embed_sentences([f"{ASPECT_NAMES[fake.reason.name]}: {fake.explanation}" for fake in fakes], encoder)
    config.num_rationales, config.rationale_size = rationales.shape
    config.reader_judges = 0 < len(fakes) < len(labelled)
    model = _with_new_objects(config, processor, labelled, boxes) if boxes else _with_starter_objects(config, processor)
    model.ieam.rationales.copy_(rationales)
    model.ieam.aspects.copy_(torch.tensor([int(fake.reason) for fake in fakes]))
    for row, name in zip(model.category_tokens, processor.categories, strict=False):
        tokens = processor.tokenizer(f" {name}", add_special_tokens=False).input_ids[:TOKENS_PER_CATEGORY]
        row[: len(tokens)] = torch.tensor(tokens)
    logger.info("%d of %d object categories hold regions", (model.ivod.counts > 0).sum(), config.num_categories)
    logger.info("C holds %s", dict(zip(ASPECTS, model.ieam.aspects.bincount(minlength=4).tolist(), strict=True)))
    return model


def _with_new_objects(
    config: CifeConfig, processor: CifeProcessor, labelled: list[Example], boxes: str
) -> CifeForExplanationGeneration:
    detector, encoder = load_detector(config.detector), processor.sentence_encoder
    regions = label_regions(boxes, detector)
    texts = [example.case.clip.description or example.case.title for example in labelled]
    processor.categories = dict(sorted(cluster_keywords(texts, config.num_categories, encoder).items()))
    config.object_labels, config.region_size = detector.labels, regions.features.shape[1]
    model = CifeForExplanationGeneration.from_base(config)
    fit_ivod(
        model.ivod, regions, nearest_categories(detector.labels, processor.categories, encoder), detector.classifier
    )
    return model


def _with_starter_objects(config: CifeConfig, processor: CifeProcessor) -> CifeForExplanationGeneration:
    starter: Any = CifeConfig.from_pretrained(STARTER)
    if config.detector.partition("@")[0] != starter.detector.partition("@")[0]:
        raise InputError(f"the starter's Z is for {starter.detector}; pass --boxes to build one for {config.detector}")
    for name in ("object_labels", "region_size", "num_categories", "category_prior", "confounder_scale"):
        setattr(config, name, getattr(starter, name))
    processor.categories = CifeProcessor.from_pretrained(STARTER).categories
    model = CifeForExplanationGeneration.from_base(config)
    model.load_state_dict({k: v for k, v in read_weights(str(STARTER)).items() if k.startswith("ivod.")}, strict=False)
    return model


def _optimizer(model: CifeForExplanationGeneration, arguments: CifeTrainingArguments) -> tuple[Any, dict[str, Any]]:
    """LoRA's learning rate is too high for the full matrices that write into the base model's states."""
    if arguments.learning_rate is None:
        arguments.learning_rate = LORA_LEARNING_RATE if model.config.lora_rank else PAPER_LEARNING_RATE
    groups = [
        {"params": [], "lr": rate, "weight_decay": arguments.weight_decay}
        for rate in (arguments.learning_rate, min(arguments.learning_rate, PAPER_LEARNING_RATE))
    ]
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            groups[name.startswith(FULL_MATRICES)]["params"].append(parameter)  # type: ignore[attr-defined]
    optimizer, options = Trainer.get_optimizer_cls_and_kwargs(arguments, model)
    return optimizer, options | {"params": groups}


def _finish(model: CifeForExplanationGeneration, folder: Path, half: bool) -> None:
    (folder / "training_args.bin").unlink()  # a pickle, in a folder that is meant to be shared
    if half:
        weights = {
            key: value.half() if value.is_floating_point() else value for key, value in model.state_dict().items()
        }
        model.save_pretrained(folder, state_dict=weights)
