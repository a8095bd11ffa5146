"""Loading, saving, merging and swapping: all that treats a checkpoint as an adapter over a base model."""

import os
from copy import deepcopy
from typing import Any, Self

import torch
from torch import Tensor
from transformers import AutoConfig, GenerationConfig, PreTrainedModel

from . import checkpoints
from .backbones import BACKBONES, Backbone
from .checkpoints import BASE_OPTIONS
from .configuration_cife import CifeConfig
from .errors import InputError
from .formats import CHECKPOINT_VERSION
from .hub.sharing import AUTO_MAP, Shareable, saved
from .kernels import use_onednn
from .model.migration import migrate
from .pretrained import HUB_OPTIONS, fetch, fetch_with, load_tokenizer, quiet

Adapter = tuple[CifeConfig, GenerationConfig, dict[str, Tensor]]


class CifePreTrainedModel(Shareable, PreTrainedModel):
    """The base model is loaded by its own class, so `dtype`, `device_map` and quantization work as they do there."""

    config: CifeConfig
    backbone: Backbone
    supports_gradient_checkpointing = True
    _supports_sdpa = _supports_flash_attn = True

    def __init__(self, config: CifeConfig, base: Any = None) -> None:
        super().__init__(config)
        if base is None:
            base = BACKBONES[config.backbone].auto_class.from_config(config.text_config)
        self._adapters: dict[str, Adapter] = {}
        self._adapter_name = "default"
        self._assemble(base)

    @property
    def device(self) -> torch.device:
        return checkpoints.input_device(self.backbone.base)

    def build(self, base: Any) -> None:
        """Make `backbone` and the modules around it."""
        raise NotImplementedError

    @classmethod
    def from_base(cls, config: CifeConfig, **options: Any) -> Self:
        """An untrained model on the pretrained base, with empty dictionaries. `options` go to the base's loader."""
        config.text_config = text = checkpoints.base_architecture(config)
        if text.model_type == "bart":
            # Dropout inside attention and the feed-forward layers rules out the fused kernels, and is slow on a CPU.
            text.update({"attention_dropout": 0.0, "activation_dropout": 0.0})
        config.pad_token_id = load_tokenizer(config.base_model).pad_token_id
        config.frame_size = fetch(AutoConfig, config.frame_encoder).num_features if config.frame_encoder else 0
        config.format_version = CHECKPOINT_VERSION
        if config.use_verdict:
            checkpoints.size_judge(config)
        base = checkpoints.load_base(config, **options)
        config.trained_on, config.base_digest = config.base_model, checkpoints.digest(base)
        return cls(config, base).train()

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], config: Any = None, **kwargs: Any) -> Any:  # type: ignore[override]
        """Load a checkpoint, over its base model if it holds only LoRA and the CIFE modules."""
        options = {option: kwargs.pop(option) for option in BASE_OPTIONS if option in kwargs}
        if (dtype := kwargs.pop("dtype", None) or kwargs.pop("torch_dtype", None)) not in (None, "auto"):
            options["dtype"] = dtype
        config, decoding, weights = _read(name, config, **kwargs)
        fetch_with([config.base_model, config.judge_model], kwargs)
        if config.lora_rank:
            checkpoints.check_base(config, config.base_model, checkpoints.base_architecture(config))
            base = checkpoints.load_base(config, **options)
            checkpoints.check_base(config, config.base_model, base.config, base)
        else:
            base = checkpoints.load_base(config, weights, **options)
        model = cls(config, base).eval()
        report = model._fill(decoding, weights)
        return (model, report) if kwargs.get("output_loading_info") else model

    @classmethod
    def check_checkpoint(cls, name: str | os.PathLike[str], **kwargs: Any) -> Adapter:
        """Read a checkpoint and see that it is whole, without loading its base model."""
        config, _, weights = adapter = _read(name, **kwargs)
        with torch.device("meta"):
            checkpoints.check_whole(str(name), list(cls(deepcopy(config))._own_weights().keys() - weights))
        return adapter

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:  # type: ignore[override]
        """One file, under the names that the weights have here, whatever they are called in the base's repository."""
        self.config.auto_map = AUTO_MAP
        fixed: Any = {"save_original_format": False, "max_shard_size": "1TB", "push_to_hub": False}
        with quiet():
            super().save_pretrained(save_directory, **kwargs | fixed)
        saved(save_directory, kwargs)

    def merge_and_unload(self) -> Self:
        """Fold LoRA into the base model, which is faster to run. Saving then writes the base model too."""
        self._need_lora("merged")
        if getattr(self.backbone.base, "is_quantized", False):
            raise InputError("merging into a quantized model would change its output; load it unquantized first")
        checkpoints.remove_lora(self.backbone.base, merge=True)
        self.config.lora_rank, self._keys_to_ignore_on_save, self._adapters = 0, set(), {}
        return self

    def load_adapter(self, name: str | os.PathLike[str], adapter_name: str, **kwargs: Any) -> None:  # type: ignore[override]
        """Read another checkpoint of the same base model, for `set_adapter`. The first one is called `default`."""
        self._need_lora("swapped")
        if adapter_name in (self._adapter_name, *self._adapters):
            raise InputError(f"an adapter is already called {adapter_name!r}")
        config = (adapter := self.check_checkpoint(name, **kwargs))[0]
        checkpoints.check_base(config, self.config.base_model, self.backbone.base.config, self.backbone.base)
        if config.backbone != self.config.backbone or not config.lora_rank:
            raise InputError(f"{name} is not a LoRA adapter of {self.config.backbone}, as {self.name_or_path} is")
        self._adapters[adapter_name] = adapter

    def set_adapter(self, adapter_name: str) -> None:  # type: ignore[override]
        """Swap LoRA, the CIFE modules, the dictionaries and the config. The base model stays loaded."""
        if adapter_name == self._adapter_name:
            return
        if adapter_name not in self._adapters:
            raise InputError(f"no adapter is called {adapter_name!r}; load it with load_adapter()")
        self._adapters[self._adapter_name] = self.config, self.generation_config, self._own_weights()
        self.config, decoding, weights = self._adapters.pop(adapter_name)
        self._adapter_name, self.name_or_path = adapter_name, self.config.name_or_path
        checkpoints.remove_lora(base := self.backbone.base, merge=False)
        self._assemble(base)
        self.train(self.training)._fill(decoding, weights)

    def _assemble(self, base: Any) -> None:
        prefix = checkpoints.base_prefix(self.config)
        use_onednn(base)
        self.build(base)
        self.generation_config = self.backbone.default_decoding(self.config.pad_token_id)
        self._tied_weights_keys = {prefix + key: prefix + value for key, value in base.all_tied_weights_keys.items()}
        self.all_tied_weights_keys = dict(self._tied_weights_keys)
        self._no_split_modules, self._keys_to_ignore_on_save = base._no_split_modules, set()
        if self.config.lora_rank:
            checkpoints.add_lora(base, self.config)
            self._keys_to_ignore_on_save = {k for k in self.state_dict() if k.startswith(prefix) and "lora_" not in k}
        if hasattr(base, "hf_device_map"):
            self.hf_device_map = base.hf_device_map
        self._place(self.device)

    def _fill(self, decoding: GenerationConfig, weights: dict[str, Tensor]) -> dict[str, Any]:
        own = self._own_weights()
        checkpoints.check_whole(self.name_or_path, list(own.keys() - weights))
        try:
            self.load_state_dict({key: weights[key] for key in own}, strict=False)
        except RuntimeError as error:
            raise InputError(f"{self.name_or_path}: {str(error).splitlines()[1].strip()}") from error
        self._place(self.backbone.base.dtype)
        self.generation_config = decoding
        return {"missing_keys": set(), "unexpected_keys": weights.keys() - self.state_dict(), "mismatched_keys": set()}

    def _own_weights(self) -> dict[str, Tensor]:
        prefix = checkpoints.base_prefix(self.config)
        return {key: value for key, value in self.state_dict().items() if "lora_" in key or not key.startswith(prefix)}

    def _place(self, where: torch.device | torch.dtype) -> None:
        """Move or cast all but the base model, which may be spread over devices or quantized."""
        base = self.backbone._modules.pop(self.backbone.attribute)
        torch.nn.Module.to(self, where)
        self.backbone.add_module(self.backbone.attribute, base)

    def _need_lora(self, action: str) -> None:
        if not self.config.lora_rank:
            raise InputError(f"{self.name_or_path or 'this model'} has no LoRA to be {action}")


def _read(name: str | os.PathLike[str], config: Any = None, **kwargs: Any) -> Adapter:
    """`kwargs` say where the checkpoint is, or change its config."""
    place = {
        option: kwargs.pop(option)
        for option in (*HUB_OPTIONS, "force_download", "revision", "subfolder")
        if kwargs.get(option)
    }
    decoding = kwargs.pop("generation_config", None)
    if not isinstance(config, CifeConfig):
        config, _ = CifeConfig.from_pretrained(config or name, return_unused_kwargs=True, **place, **kwargs)
    config, weights = deepcopy(config), checkpoints.read_weights(str(name), **place)
    config.name_or_path = str(name)
    return config, decoding or GenerationConfig.from_pretrained(name, **place), migrate(config, weights)
