"""Loading, saving, merging and swapping: all that treats a checkpoint as an adapter over a base model."""

import os
from copy import deepcopy
from typing import Any, Self

import torch
from torch import Tensor
from transformers import AutoConfig, GenerationConfig, PreTrainedModel
from transformers.utils import find_adapter_config_file

from ..configuration_cife import CifeConfig
from ..core.errors import InputError
from ..core.formats import CHECKPOINT_VERSION
from ..hub.sharing import AUTO_MAP, Shareable, saved
from ..runtime.kernels import use_onednn
from ..runtime.pretrained import PLACE_OPTIONS, fetch, fetch_with, load_tokenizer, quiet
from . import checkpoints
from .backbones import BACKBONES, Backbone
from .checkpoints import BASE_OPTIONS
from .lora import add_lora, as_held, as_stored, remove_lora, save_for_peft
from .migration import migrate

Adapter = tuple[CifeConfig, GenerationConfig, dict[str, Tensor]]
# Options that say how to read a checkpoint, which is one small safetensors file and so is always read one way.
READING_OPTIONS = (
    "trust_remote_code",
    "code_revision",
    "use_safetensors",
    "weights_only",
    "low_cpu_mem_usage",
    "name_or_path",
)
BY_TOKEN = ("shared.weight", "embed_tokens.weight", "lm_head.weight", "final_logits_bias")


class CifePreTrainedModel(Shareable, PreTrainedModel):
    """The base model is loaded by its own class, so `dtype`, `device_map` and quantization work as they do there."""

    config: CifeConfig
    backbone: Backbone
    supports_gradient_checkpointing = True
    _supports_sdpa = _supports_flash_attn = True

    def __init__(self, config: CifeConfig, base: Any = None) -> None:
        super().__init__(config)
        if base is None:
            base = BACKBONES[config.backbone].auto_class.from_config(deepcopy(config.text_config))
        self._adapters: dict[str, Adapter] = {}
        self._adapter_name, self.is_dtype_chosen = "default", False
        self._assemble(base)
        self._base_sample = checkpoints.sample(base)

    @property
    def device(self) -> torch.device:
        return checkpoints.input_device(self.backbone.base)

    def get_input_embeddings(self) -> Any:
        return self.backbone.base.get_input_embeddings()

    def set_input_embeddings(self, value: Any) -> None:
        self.backbone.base.set_input_embeddings(value)

    def get_output_embeddings(self) -> Any:
        return self.backbone.base.get_output_embeddings()

    def set_output_embeddings(self, new_embeddings: Any) -> None:
        self.backbone.base.set_output_embeddings(new_embeddings)

    def resize_token_embeddings(self, new_num_tokens: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """From then on a checkpoint holds the embeddings too."""
        embeddings = self.backbone.base.resize_token_embeddings(new_num_tokens, *args, **kwargs)
        self.config.num_embeddings = embeddings.num_embeddings if new_num_tokens else self.config.num_embeddings
        return embeddings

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
        (model := cls(config, base)).is_dtype_chosen = options.get("dtype") not in (None, "auto")
        return model.train()

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], config: Any = None, **kwargs: Any) -> Any:  # type: ignore[override]
        """Load a checkpoint, over its base model if it holds only LoRA and the CIFE modules."""
        options = {option: kwargs.pop(option) for option in BASE_OPTIONS if option in kwargs}
        if (dtype := kwargs.pop("dtype", None) or kwargs.pop("torch_dtype", None)) not in (None, "auto"):
            options["dtype"] = dtype
        with_report, added = kwargs.pop("output_loading_info", False), dict(kwargs.pop("adapter_kwargs", None) or {})
        adapter_name, adapter = kwargs.pop("adapter_name", "default"), added.pop("_adapter_model_path", None)
        config, decoding, weights = _read(name, config, **kwargs)
        fetch_with([config.base_model, config.judge_model, config.judging(True).judge_model], kwargs)
        if not config.saves_base:
            checkpoints.check_base(config, config.base_model, checkpoints.base_architecture(config))
            base = checkpoints.load_base(config, **options)
            checkpoints.check_base(config, config.base_model, base.config, base)
        else:
            base = checkpoints.load_base(config, weights, **options)
        model = cls(config, base).eval()
        report = model._fill(decoding, weights)
        model.is_dtype_chosen = "dtype" in options
        if adapter:  # the Auto classes were given a PEFT adapter of this checkpoint
            model.load_adapter(adapter, adapter_name, adapter_kwargs=added)
        return (model, report) if with_report else model

    @classmethod
    def check_checkpoint(cls, name: str | os.PathLike[str], **kwargs: Any) -> Adapter:
        """Read a checkpoint and see that it is whole, without loading its base model."""
        config, _, weights = adapter = _read(name, **kwargs)
        with torch.device("meta"):
            empty = cls(deepcopy(config))
        checkpoints.check_whole(
            str(name), list(empty._own_weights().keys() - empty._tied_weights_keys - weights.keys())
        )
        return adapter

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:  # type: ignore[override]
        """One file, under the names that the weights have here, whatever they are called in the base's repository."""
        if getattr(self, "peft_config", None):  # a user's adapter is saved alone, as for any model
            return super().save_pretrained(save_directory, **kwargs)
        # Such as by merging an adapter into it, or by training it.
        self.config.holds_base |= checkpoints.has_changed(self.backbone.base, self._base_sample)
        self.config.auto_map, weights = AUTO_MAP, kwargs.get("state_dict") or self.state_dict()
        kwargs["state_dict"] = as_stored({key: value for key, value in weights.items() if self._is_saved(key)})
        fixed: Any = {"save_original_format": False, "max_shard_size": "1TB", "push_to_hub": False}
        with quiet():
            super().save_pretrained(save_directory, **kwargs | fixed)
        saved(save_directory, kwargs)

    def save_peft_adapter(self, save_directory: str | os.PathLike[str]) -> None:
        """The checkpoint's LoRA alone, for `PeftModel.from_pretrained` on the base model."""
        self._need_lora("saved")
        save_for_peft(self.backbone.base, self.config, save_directory)

    def merge_and_unload(self) -> Self:
        """Fold LoRA into the base model, which is faster to run. Saving then writes the base model too."""
        self._need_lora("merged")
        if getattr(self.backbone.base, "is_quantized", False):
            raise InputError("merging into a quantized model would change its output; load it unquantized first")
        remove_lora(self.backbone.base, merge=True)
        self.config.lora_rank, self._adapters = 0, {}
        return self

    def load_adapter(self, name: str | os.PathLike[str], adapter_name: str = "default", **kwargs: Any) -> Any:  # type: ignore[override]
        """Add a PEFT adapter. Or read another checkpoint of the same base model; this one is `default`."""
        place = kwargs.get("adapter_kwargs") or kwargs
        if find_adapter_config_file(str(name), **{key: place[key] for key in PLACE_OPTIONS if place.get(key)}):
            return super().load_adapter(str(name), adapter_name, use_safetensors=True, **kwargs)
        self._need_lora("swapped")
        if adapter_name in (self._adapter_name, *self._adapters):
            raise InputError(f"an adapter is already called {adapter_name!r}")
        config = (adapter := self.check_checkpoint(name, **kwargs))[0]
        checkpoints.check_base(config, self.config.base_model, self.backbone.base.config, self.backbone.base)
        if config.backbone != self.config.backbone or config.saves_base:
            raise InputError(f"{name} is not a LoRA adapter of {self.config.backbone}, as {self.name_or_path} is")
        self._adapters[adapter_name] = adapter

    def set_adapter(self, adapter_name: str) -> None:  # type: ignore[override]
        """For a checkpoint, swap LoRA, the modules, the dictionaries and the config. The base model stays loaded."""
        if isinstance(adapter_name, list) or adapter_name in getattr(self, "peft_config", ()):
            return super().set_adapter(adapter_name)
        if adapter_name == self._adapter_name:
            return
        if adapter_name not in self._adapters:
            raise InputError(f"no adapter is called {adapter_name!r}; load it with load_adapter()")
        self._adapters[self._adapter_name] = self.config, self.generation_config, self._own_weights()
        self.config, decoding, weights = self._adapters.pop(adapter_name)
        self._adapter_name, self.name_or_path = adapter_name, self.config.name_or_path
        remove_lora(base := self.backbone.base, merge=False)
        self._assemble(base)
        self.train(self.training)._fill(decoding, weights)

    def load_state_dict(self, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        """The Trainer resumes from a checkpoint's file as it is."""
        report = super().load_state_dict(
            state_dict if getattr(self, "peft_config", None) else as_held(state_dict), *args, **kwargs
        )
        report.missing_keys[:] = filter(self._is_saved, report.missing_keys)
        return report

    def _assemble(self, base: Any) -> None:
        if self.config.num_embeddings:
            base.resize_token_embeddings(self.config.num_embeddings, mean_resizing=False)
        prefix = checkpoints.base_prefix(self.config)
        use_onednn(base)
        self.build(base)
        self.generation_config = self.backbone.default_decoding(self.config.pad_token_id)
        self._tied_weights_keys = {prefix + key: prefix + value for key, value in base.all_tied_weights_keys.items()}
        self.all_tied_weights_keys = dict(self._tied_weights_keys)
        self._no_split_modules, self._keys_to_ignore_on_save = base._no_split_modules, None
        if self.config.lora_rank:
            add_lora(base, self.config)
        if hasattr(base, "hf_device_map"):
            self.hf_device_map = base.hf_device_map
        self._place(self.device)

    def _fill(self, decoding: GenerationConfig, weights: dict[str, Tensor]) -> dict[str, Any]:
        own = self._own_weights().keys() - self._tied_weights_keys
        checkpoints.check_whole(self.name_or_path, list(own - weights.keys()))
        try:
            self.load_state_dict({key: weights[key] for key in own}, strict=False)
        except RuntimeError as error:
            raise InputError(f"{self.name_or_path}: {str(error).splitlines()[1].strip()}") from error
        self._place(self.backbone.base.dtype)
        self.generation_config = decoding
        return {"missing_keys": set(), "unexpected_keys": weights.keys() - self.state_dict(), "mismatched_keys": set()}

    def _own_weights(self) -> dict[str, Tensor]:
        return {key: value for key, value in self.state_dict().items() if self._is_own(key)}

    def _is_saved(self, key: str) -> bool:
        return self.config.saves_base or self._is_own(key)

    def _is_own(self, key: str) -> bool:
        """Whether a weight is no part of the base model as it was published."""
        is_resized = self.config.num_embeddings and key.endswith(BY_TOKEN)
        return bool(is_resized) or "lora_" in key or not key.startswith(checkpoints.base_prefix(self.config))

    def _place(self, where: torch.device | torch.dtype) -> None:
        """Move or cast all but the base model, which may be spread over devices or quantized."""
        base = self.backbone.base
        delattr(self.backbone, self.backbone.attribute)
        torch.nn.Module.to(self, where)
        self.backbone.add_module(self.backbone.attribute, base)

    def _need_lora(self, action: str) -> None:
        if not self.config.lora_rank:
            raise InputError(f"{self.name_or_path or 'this model'} has no LoRA to be {action}")


def _read(name: str | os.PathLike[str], config: Any = None, **kwargs: Any) -> Adapter:
    """`kwargs` say where the checkpoint is, or change its config."""
    place = {option: value for option in PLACE_OPTIONS if (value := kwargs.pop(option, None))}
    decoding = kwargs.pop("generation_config", None)
    changes = {key: value for key, value in kwargs.items() if not key.startswith("_") and key not in READING_OPTIONS}
    config = deepcopy(config) if isinstance(config, CifeConfig) else CifeConfig.from_pretrained(config or name, **place)
    if unknown := [key for key in changes if not hasattr(config, key)]:
        raise TypeError(f"from_pretrained() got an unexpected keyword argument {unknown[0]!r}")
    config.update(changes | {"name_or_path": str(name)})
    config.check_choices()
    weights = as_held(migrate(config, checkpoints.read_weights(str(name), **place)))
    return config, decoding or GenerationConfig.from_pretrained(name, **place), weights
