"""The model card that is generated for an upload."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Template

from ..core.labels import TASK

TEMPLATE = Path(__file__).with_name("templates") / "card.md"
MARK = "<!-- Generated. The next upload writes this card again, unless you delete this line. -->"
METRICS = ("bleu1", "bleu2", "bleu3", "bleu4", "rouge1", "rouge2", "rougeL", "meteor", "sentbert", "auc")


def model_card(
    repo_id: str,
    config: dict[str, Any],
    scores: Mapping[str, Any] | None = None,
    dataset: str | None = None,
    license: str | None = None,
    tags: list[str] | None = None,
) -> ModelCard:
    """`scores` are those of `cife evaluate` on the `dataset`."""
    dataset = dataset or "unnamed"
    results = [
        EvalResult(TASK, dataset, dataset, name, round(value, 3))
        for name in METRICS
        if isinstance(value := (scores or {}).get(name), int | float)
    ]
    data = ModelCardData(
        language="en",
        license=license,
        library_name="transformers",
        base_model=config["base_model"].partition("@")[0],
        base_model_relation="adapter" if config["lora_rank"] else "finetune",
        tags=[TASK, "cife", "fact-checking", *(tags or [])],
        model_name=repo_id.rpartition("/")[2],
        eval_results=results or None,
    )
    text = Template(TEMPLATE.read_text(encoding="utf-8"))
    return ModelCard(text.render(card_data=data, mark=MARK, repo_id=repo_id, config=config))
