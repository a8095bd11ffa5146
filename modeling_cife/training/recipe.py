"""From a FakeVE folder to a trained checkpoint."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig, Seq2SeqTrainingArguments, Trainer, set_seed

from ..configuration_cife import CifeConfig
from ..errors import InputError
from ..labels import Verdict
from ..modeling_cife import CifeForExplanationGeneration
from ..processing_cife import CifeProcessor
from .assembly import build_model
from .counterfactuals import EVERY_EXPLANATION, HonestPost, make_counterfactuals, packaged_posts
from .dictionaries import fit_word_weights
from .fakeve import load_fakeve
from .rows import encode_examples, label_rows, learn_kinds, observe_rows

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
    set_seed(seed := arguments.seed)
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
    learn_kinds(clips, processor)
    labelled = label_rows(data["train"], clips, processor)
    count = round(recipe.counterfactuals * len(labelled))
    own = [example.case for example in labelled if example.verdict != Verdict.MISLEADING and example.case.clip.shots]
    honest = packaged_posts(seed) + [HonestPost(case.title, case.clip) for case in own]
    made = make_counterfactuals(honest, count, EVERY_EXPLANATION, processor.sentence_encoder, seed)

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
