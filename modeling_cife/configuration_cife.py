"""The settings of a CIFE model."""

from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from . import pretrained
from .errors import InputError

FORMAT_VERSION = 1


def check_format(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{what} has format version {version}, and this release reads up to {FORMAT_VERSION}")


@strict
class CifeConfig(PreTrainedConfig):
    """
    Args:
        base_model: The pretrained BART, as `repository`, `repository@revision` or a folder.
        text_config: Its architecture. `CifeForExplanationGeneration.from_base` fills it in.
        lora_rank: With 0 the whole base model is trained and saved. Otherwise a checkpoint leaves it out.
        detector: The detector that the object dictionary and the predictor were built for.
        region_size: The width of that detector's region features.
        object_labels: That detector's classes.
        num_categories: N, the size of the object dictionary Z.
        category_prior: P(z_i). `None` is 1 / N.
        confounder_scale: Multiplies the expected confounder, which the prior alone makes tiny.
        num_rationales: U, the training rows in the aspect dictionary C.
        aspect_prior: How much CD, ST, SV and CA each count in IEAM's adjustment.
        graph_gate: The starting value of the learned gate on the relation graph's output.
        reader_loss_weight: The weight of the verdict and aspect loss beside the explanation loss.
        reader_judges: Whether the training rows held both honest posts and fakes, so that the reader knows verdicts.
        explains_honest_posts: Whether training held any honest post. If not, every verdict is `unsure`.
        verdict_weights: For a familiar post, the weights of the reader's and the comparison's log-odds, and a bias.
    """

    model_type = "cife"
    sub_configs_defaults = {"text_config": SubConfigSpec(config_class=AutoConfig, model_type="bart")}  # noqa: RUF012

    format_version: int = FORMAT_VERSION
    base_model: str = pretrained.BART
    text_config: dict | PreTrainedConfig | None = None
    lora_rank: int = 16
    lora_alpha: int = 32
    use_graph: bool = True
    graph_gate: float = 0.1

    use_ivod: bool = True
    detector: str = pretrained.DETR
    region_size: int = 256
    object_labels: list[str] | tuple[str, ...] = ("object",)
    num_categories: int = 200
    category_prior: float | None = None
    confounder_scale: float = 200.0

    use_ieam: bool = True
    num_rationales: int = 0
    rationale_size: int = 384
    aspect_prior: list[float] | tuple[float, ...] = (0.25, 0.25, 0.25, 0.25)
    ieam_heads: int = 8
    ieam_dropout: float = 0.3

    reader_loss_weight: float = 0.3
    reader_judges: bool = True
    explains_honest_posts: bool = True
    verdict_weights: list[float] | tuple[float, ...] = (1.0, 0.0, 0.0)

    is_encoder_decoder: bool = True
    tie_word_embeddings: bool = True
    pad_token_id: int | None = 1

    def __post_init__(self, **kwargs: Any) -> None:
        check_format(self.format_version, "The checkpoint")
        super().__post_init__(**kwargs)
