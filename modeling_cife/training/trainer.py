"""A Trainer whose batches, losses and scores do not depend on how many processes share the work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from huggingface_hub import HfApi
from torch.distributed.fsdp import register_fsdp_forward_method
from transformers import EarlyStoppingCallback, Trainer
from transformers.trainer_pt_utils import get_length_grouped_indices
from transformers.trainer_utils import EvalLoopOutput

from ..checkpoints import base_prefix
from ..encoding.posts import Row
from ..evidence.case import Case
from ..hub.sharing import open_repository, publish
from ..labels import IGNORE
from ..modeling_cife import CifeForExplanationGeneration
from ..pipeline_cife import CifePipeline
from ..processing_cife import CifeProcessor
from .arguments import CifeTrainingArguments

LORA_LEARNING_RATE = 1e-3
PAPER_LEARNING_RATE = 1e-4
WRITE_INTO_STATES = ("ieam.", "backbone.", "region_projection.", "frame_projection.")

Rows = list[Row]


@dataclass(frozen=True)
class Validation:
    """Encoded `rows` for the loss, their `cases` to explain, and the function that scores the results in that order."""

    rows: Rows
    cases: list[Case]
    score: Callable[[list[dict[str, Any]]], dict[str, float]]


class CifeTrainer(Trainer):
    args: CifeTrainingArguments

    def __init__(
        self,
        model: CifeForExplanationGeneration,
        processor: CifeProcessor,
        arguments: CifeTrainingArguments,
        rows: Rows,
        validation: Validation | None = None,
    ) -> None:
        if arguments.bf16 and arguments.use_cpu:
            # The fused kernel's backward pass is slower there.
            model.backbone.language_model.set_attn_implementation("eager")
        for parameter in model.parameters():
            if parameter.requires_grad:  # small steps are lost in half precision
                parameter.data = parameter.data.float()
        self.processor, self.validation = processor, validation
        numbered = validation and [row | {"index": torch.tensor(index)} for index, row in enumerate(validation.rows)]
        super().__init__(
            model,
            arguments,
            data_collator=processor.collate,
            train_dataset=rows,  # type: ignore[arg-type]
            eval_dataset=numbered,  # type: ignore[arg-type]
            processing_class=processor,
            callbacks=[EarlyStoppingCallback(arguments.patience)] if arguments.patience else None,
        )

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """A public repository is refused before training, not after it."""
        private = self.args.hub_private_repo if private is None else private
        super().init_hf_repo(token, private is not False)
        if self.is_world_process_zero():
            open_repository(HfApi(token=token or self.args.hub_token), str(self.hub_model_id), private)

    def push_to_hub(self, commit_message: str | None = None, blocking: bool = True, **options: Any) -> Any:  # type: ignore[override]
        """Only the checkpoint goes up: the Trainer's logs and pickles hold local paths. `options` go to `publish`."""
        self.save_model(_internal_call=True)
        return self.publish(str(self.args.output_dir), commit_message=commit_message, **options)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.args.hub_strategy != "end":
            self.publish(checkpoint_folder, commit_message=f"Training, step {self.state.global_step}")

    def _finish_current_push(self) -> None:
        """No upload runs in the background."""

    def publish(self, folder: str, **options: Any) -> Any:
        """Upload a saved checkpoint as the arguments say, with the latest validation scores in its card."""
        if not self.is_world_process_zero():
            return None
        args = self.args
        logged = {name: value for entry in self.state.log_history for name, value in entry.items()}
        scores = {name.removeprefix("eval_"): value for name, value in logged.items()}
        defaults: Any = {"private": args.hub_private_repo, "token": args.hub_token, "revision": args.hub_revision}
        defaults |= {"scores": scores, "dataset": "validation"}
        return publish(folder, args.hub_model_id or Path(str(args.output_dir)).resolve().name, **defaults | options)

    def create_optimizer(self, model: Any = None) -> Any:
        """LoRA's learning rate is too high for the full matrices that write into the base model's states."""
        model = self.model if model is None else model
        rate = self.args.learning_rate or (LORA_LEARNING_RATE if model.config.lora_rank else PAPER_LEARNING_RATE)
        self.args.learning_rate = rate
        groups: list[dict[str, Any]] = [
            {"params": [], "lr": lr, "weight_decay": self.args.weight_decay}
            for lr in (rate, min(rate, PAPER_LEARNING_RATE))
        ]
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                is_full = (
                    parameter.ndim > 1 and name.startswith(WRITE_INTO_STATES) and base_prefix(model.config) not in name
                )
                groups[is_full]["params"].append(parameter)
        optimizer, options = self.get_optimizer_cls_and_kwargs(self.args, model)
        self.optimizer_cls_and_kwargs = optimizer, options | {"params": groups}
        return super().create_optimizer(model)

    def get_batch_samples(self, epoch_iterator: Iterator[Any], num_batches: int, device: torch.device) -> Any:
        """Every part of a step divides by the same count, so that each token of the step weighs the same."""
        batches, items = super().get_batch_samples(epoch_iterator, num_batches, device)
        if batches:
            counts = torch.stack([batch["labels"].ne(IGNORE).sum() for batch in batches]).to(device)
            mean = self.accelerator.gather(counts).float().mean()
            batches = [batch | {"label_count": mean} for batch in batches]
        return batches, items

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(train_dataset)
        step_size = self.args.train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        return ByLength([len(row["input_ids"]) for row in train_dataset], step_size, seed)

    @torch.no_grad()
    def evaluation_loop(self, dataloader: Any, *_: Any, metric_key_prefix: str = "eval", **__: Any) -> EvalLoopOutput:
        """The loss per token, and the scores of `cife evaluate`. A row that pads out a batch counts once."""
        model: Any = self.model
        validation: Any = self.validation
        register_fsdp_forward_method(model.eval(), "explain")
        explain = CifePipeline(model=model, processor=self.processor, device=model.device)
        found: list[Any] = []
        decoding = {"max_length": self.args.generation_max_length, "num_beams": self.args.generation_num_beams}
        decoding = {name: value for name, value in decoding.items() if value}
        self.callback_handler.eval_dataloader = dataloader
        for batch in dataloader:
            indices = batch.pop("index").tolist()
            losses, counts = model(**batch).row_losses.tolist(), batch["labels"].ne(IGNORE).sum(1).tolist()
            cases = [validation.cases[index] for index in indices]
            results = explain.explain_cases(cases, **decoding) if self.args.predict_with_generate else [{}] * len(cases)
            found += zip(indices, zip(losses, counts, results, strict=True), strict=True)
            self.control = self.callback_handler.on_prediction_step(self.args, self.state, self.control)
        once = dict(gather_object(found))
        losses, counts, ordered = zip(*(once[index] for index in sorted(once)), strict=True)
        scores = {"loss": sum(losses) / sum(counts), "rows": len(once)}
        if self.args.predict_with_generate:
            scores |= validation.score(list(ordered))
        return EvalLoopOutput(None, None, {f"{metric_key_prefix}_{k}": v for k, v in scores.items()}, len(once))  # type: ignore[arg-type]


class ByLength(torch.utils.data.Sampler[int]):
    """Groups whole steps by length. Only the seed and the epoch decide the order, so a resumed run repeats it."""

    def __init__(self, lengths: list[int], step_size: int, seed: int) -> None:
        self.lengths, self.step_size, self.seed, self.epoch = lengths, step_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(self.seed + self.epoch)
        *steps, last = torch.tensor(
            get_length_grouped_indices(self.lengths, self.step_size, generator=generator)
        ).split(self.step_size)
        # Length goes with the source, and in the library's order each run of steps would end on the shortest source.
        order = torch.randperm(len(steps), generator=generator).tolist()
        return iter(torch.cat([*(steps[place] for place in order), last]).tolist())
