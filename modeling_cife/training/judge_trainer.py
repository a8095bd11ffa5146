"""Trains the judge, with a Trainer of its own, before the model that explains."""

import math
from copy import copy
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import Trainer
from transformers.trainer_utils import IntervalStrategy, SaveStrategy

from ..model.judge import Judge
from .arguments import CifeTrainingArguments
from .judge_rows import collate_claims
from .trainer import ByLength

CLAIMS_IN_A_STEP = 16


class JudgeTrainer(Trainer):
    """Of the run's arguments it takes the devices, the seed and the logging. `--max_steps` can only shorten it."""

    def __init__(
        self, judge: Judge, rows: list[dict[str, Tensor]], arguments: CifeTrainingArguments, epochs: float, rate: float
    ) -> None:
        own, steps = copy(arguments), math.ceil(epochs * len(rows) / CLAIMS_IN_A_STEP)
        vars(own).update(
            output_dir=str(Path(arguments.output_dir or ".", "judge")),
            max_steps=min(steps, arguments.max_steps) if arguments.max_steps > 0 else steps,
            learning_rate=rate,
            per_device_train_batch_size=max(1, CLAIMS_IN_A_STEP // arguments.world_size),
            gradient_accumulation_steps=1,
            warmup_steps=0.05,
            eval_strategy=IntervalStrategy.NO,
            save_strategy=SaveStrategy.NO,
            **dict.fromkeys(("load_best_model_at_end", "push_to_hub", "activation_checkpointing"), False),
        )
        super().__init__(judge.requires_grad_(True), own, data_collator=collate_claims, train_dataset=rows)  # type: ignore[arg-type]

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        return ByLength([len(row["claim_ids"]) for row in train_dataset], CLAIMS_IN_A_STEP, self.args.seed)
