"""Reading the tensors of a checkpoint, and of the base model that a LoRA checkpoint leaves out."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from transformers import BartForConditionalGeneration
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from .configuration_cife import CifeConfig
from .errors import InputError
from .pretrained import fetch

STARTER = Path(__file__).parent / "starter"
BASE_PREFIX = "backbone.bart."
HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "token")


def read_weights(name: str, **hub_options: Any) -> dict[str, Tensor]:
    try:
        return load_file(str(cached_file(name, SAFE_WEIGHTS_NAME, **hub_options)))
    except (OSError, SafetensorError) as error:
        raise InputError(f"{name}: cannot read {SAFE_WEIGHTS_NAME} ({error})") from error


def base_weights(config: CifeConfig, checkpoint: dict[str, Tensor], **hub_options: Any) -> dict[str, Tensor]:
    """The base model's tensors, named as they are once the layers that `checkpoint` adapts are wrapped by LoRA."""
    base = fetch(BartForConditionalGeneration, config.base_model, use_safetensors=True, **hub_options)
    weights = {}
    for key, tensor in base.state_dict().items():
        layer, _, kind = f"{BASE_PREFIX}{key}".rpartition(".")
        is_wrapped = f"{layer}.lora_A.default.weight" in checkpoint
        weights[f"{layer}.base_layer.{kind}" if is_wrapped else f"{layer}.{kind}"] = tensor
    return weights
