"""The model and the processor that training starts from."""

from pathlib import Path

import torch
from transformers import GenerationConfig

from ..configuration_cife import CifeConfig
from ..errors import InputError
from ..labels import Reason
from ..modeling_cife import TOKENS_PER_CATEGORY, CifeForExplanationGeneration
from ..processing_cife import CifeProcessor
from .dictionary import Dictionary


def read_recipe(folder: str | None, overrides: str | None = None) -> tuple[CifeConfig, CifeProcessor]:
    """The settings in a folder of hub_configs/, or else the defaults. `overrides` is as in "use_ivod=false,a=1"."""
    if folder and not Path(folder, "config.json").is_file():
        raise InputError(f"{folder}: no config.json")
    config = CifeConfig.from_pretrained(folder) if folder else CifeConfig()
    if overrides:
        try:
            config.update_from_string(overrides)
        except (ValueError, TypeError) as error:
            raise InputError(f"cannot apply the overrides {overrides!r}: {error}") from error
        config.check_choices()
    has_processor = folder and Path(folder, "processor_config.json").is_file()
    processor = CifeProcessor.from_pretrained(str(folder)) if has_processor else CifeProcessor()
    processor.base_model = config.base_model
    processor.perception.update(detector=config.detector, frame_encoder=config.frame_encoder)
    return config, processor


def build_model(
    folder: str, config: CifeConfig, processor: CifeProcessor, dictionary: Dictionary
) -> CifeForExplanationGeneration:
    """An untrained model that holds the dictionary. It sets the processor's categories."""
    config.update(dictionary.settings)
    config.num_rationales, config.rationale_size = dictionary.rationales.shape
    processor.categories = dictionary.categories
    model = CifeForExplanationGeneration.from_base(config)
    model.ivod.load_state_dict(dictionary.ivod.state_dict())
    model.ieam.rationales.copy_(dictionary.rationales)
    model.ieam.aspects.copy_(torch.tensor([int(Reason[aspect]) for aspect in dictionary.entries.values()]))
    for row, name in zip(model.category_tokens, processor.categories, strict=False):
        tokens = processor.tokenizer(f" {name}", add_special_tokens=False).input_ids[:TOKENS_PER_CATEGORY]
        row[: len(tokens)] = torch.tensor(tokens)
    if Path(folder, "generation_config.json").is_file():
        model.generation_config.update(**GenerationConfig.from_pretrained(folder).to_diff_dict())
    return model
