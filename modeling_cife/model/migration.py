"""Opens checkpoints of format version 1, which had no judge, and lends the starter's judge to a new model."""

from typing import Any

from torch import Tensor

from ..configuration_cife import CUT_OFFS, JUDGE_SHAPE, CifeConfig
from ..core.formats import CHECKPOINT_VERSION
from .checkpoints import STARTER, read_weights

JUDGE_WEIGHTS = ("judge.", "scales.")
# The settings of the comparison and of the switch between two judges, neither of which exists since version 2.
RETIRED_SETTINGS = ("comparison", "familiar_kinds", "summary_words")


def starters_judge() -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Its settings in the config, and its weights."""
    config, weights = CifeConfig.from_pretrained(STARTER), read_weights(str(STARTER))
    settings = {name: getattr(config, name) for name in (*JUDGE_SHAPE, *CUT_OFFS)}
    return settings, {key: value for key, value in weights.items() if key.startswith(JUDGE_WEIGHTS)}


def migrate(config: CifeConfig, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Bring the config up to date, and return the weights. All that were trained stay as they are."""
    if config.format_version == 1 and config.use_verdict:
        settings, judge = starters_judge()
        config.update(settings)
        weights = weights | judge
    config.format_version = CHECKPOINT_VERSION
    return weights
