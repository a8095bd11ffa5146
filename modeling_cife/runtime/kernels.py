"""Smaller and faster forms of the layers that take a CPU's time."""

import platform
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import repeat_kv
from transformers.masking_utils import eager_mask

from .products import BLOCK, LARGEST, product, rotated

ATTENTION = "cife_cached"
SCORES_IN_CACHE = 2**20
MIN_SCORES = 1000
MIN_WEIGHTS = 200_000
MIN_VOCABULARY = 10_000
MIN_ONEDNN_WIDTH = 256  # below it, the call costs more than it saves
WEIGHTS_AT_ONCE = 2**22  # a larger copy is asked of the system anew each time, which takes longer than using it
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
HAS_ONEDNN = IS_X86 and torch.backends.mkldnn.is_available()
HAS_AVX512 = torch.cpu.get_capabilities().get("avx512_f", False)


def linear_form(dtype: torch.dtype, may_round: bool) -> type["Int8Linear"]:
    """The fastest for a model that computes in `dtype`, and that may or may not round its inputs to 8 bits."""
    return RotatedLinear if may_round and IS_X86 and dtype == torch.float32 else Int8Linear


def in_8_bits(model: nn.Module, form: type["Int8Linear"]) -> dict[str, Tensor]:
    """The `integers` and `scales` of each large layer."""
    weights = {}
    for name, layer in model.named_modules():
        if type(layer) is nn.Linear and layer.weight.numel() >= MIN_WEIGHTS and not layer.in_features % BLOCK:
            weights[f"{name}.integers"], weights[f"{name}.scales"] = form.convert(layer.weight)
        elif type(layer) is nn.Embedding and layer.num_embeddings >= MIN_VOCABULARY:
            weights[f"{name}.integers"], weights[f"{name}.scales"] = quantized(layer.weight)
    return weights


def quantized(weight: Tensor, largest: int = 127) -> tuple[Tensor, Tensor]:
    """A scale for each row."""
    integers, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), dtype=torch.bfloat16)
    for rows, own_scales, own_integers in zip(*(t.split(512) for t in (weight, scales, integers)), strict=True):
        own_scales.copy_(rows.float().abs().amax(1).clamp(min=1e-8) / largest)
        own_integers.copy_((rows.float() / own_scales[:, None]).round_().clamp_(-largest, largest))
    return integers, scales


def shrink(model: Any, dtype: torch.dtype, form: type["Int8Linear"], weights: dict[str, Tensor]) -> Any:
    """Have a frozen model compute in `dtype`, with the `weights` from `in_8_bits` in place of its own."""
    if dtype == torch.bfloat16 and model.config._attn_implementation == "sdpa":
        model.set_attn_implementation(ATTENTION)
    for name, layer in list(model.named_modules()):
        if f"{name}.integers" in weights:
            kind = form if isinstance(layer, nn.Linear) else Int8Embedding
            model.set_submodule(name, kind(layer, weights[f"{name}.integers"], weights[f"{name}.scales"].to(dtype)))
    rest = model.state_dict().items()  # copies let go of the mapped file
    model.load_state_dict(
        {k: v.to(dtype if v.is_floating_point() else v.dtype, copy=True) for k, v in rest}, assign=True
    )
    return model.to(memory_format=torch.channels_last)


def use_onednn(model: nn.Module) -> None:
    """Have a model that may still be trained infer through `linear`. Its weights stay as they are."""
    for layer in model.modules():
        if type(layer) is nn.Linear and layer.in_features >= MIN_ONEDNN_WIDTH:
            layer.__class__ = _Linear


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """On AMD processors, oneDNN beats the library that torch calls for float32, except on one core with AVX2."""
    is_faster = HAS_ONEDNN and (HAS_AVX512 or torch.get_num_threads() > 1)
    is_plain = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")) and type(weight.data) is Tensor
    if is_faster and is_plain and inputs.is_cpu and inputs.numel() and inputs.dtype == weight.dtype == torch.float32:
        rows = inputs.reshape(-1, inputs.shape[-1]).to_mkldnn()
        return nn.functional.linear(rows, weight, bias).to_dense().view(*inputs.shape[:-1], -1)
    return nn.functional.linear(inputs, weight, bias)


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class _Int8(nn.Module):
    def __init__(self, layer: nn.Module, integers: Tensor, scales: Tensor) -> None:
        super().__init__()
        self.bias, self.integers, self.scales = getattr(layer, "bias", None), integers, scales

    @property
    def weight(self) -> Tensor:
        return self.integers.to(self.scales.dtype).mul_(self.scales[:, None])


class Int8Linear(_Int8):
    """The weights are widened for each call. The outputs are scaled, and not the weights, which are more."""

    @staticmethod
    def convert(weight: Tensor) -> tuple[Tensor, Tensor]:
        return quantized(weight)

    def forward(self, inputs: Tensor) -> Tensor:
        blocks = self.integers.split(WEIGHTS_AT_ONCE // inputs.shape[-1])
        parts = [linear(inputs, block.to(self.scales.dtype), None) for block in blocks]
        outputs = parts[0] if len(parts) == 1 else torch.cat(parts, -1)
        return outputs * self.scales if self.bias is None else self.bias.addcmul(outputs, self.scales)


class RotatedLinear(Int8Linear):
    """Its `integers` are (inputs, outputs), as `product` takes them. It passes on no gradient."""

    def __init__(self, layer: nn.Module, integers: Tensor, scales: Tensor) -> None:
        super().__init__(layer, integers, scales)
        self.no_bias = torch.zeros_like(scales)

    @staticmethod
    def convert(weight: Tensor) -> tuple[Tensor, Tensor]:
        integers, scales = quantized(rotated(weight.float()), LARGEST)
        return integers.T.contiguous(), scales

    @property
    def weight(self) -> Tensor:
        return rotated(self.integers.T * self.scales[:, None])

    def forward(self, inputs: Tensor) -> Tensor:
        return product(inputs.float(), self.integers, self.scales, self.no_bias if self.bias is None else self.bias)


class Int8Embedding(_Int8):
    def forward(self, ids: Tensor) -> Tensor:
        return self.integers[ids] * self.scales[ids, None]


def attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Plain attention, on as many heads at a time as the cache holds. The fused kernel gains nothing from bfloat16."""
    rows, heads, length, size = query.shape
    if length * key.shape[2] < MIN_SCORES:
        # Each new shape in bfloat16 has a kernel compiled and kept, and a growing reply has a new one for each token.
        floats = query.float(), key.float(), value.float(), mask if mask is None else mask.float()
        output = nn.functional.scaled_dot_product_attention(*floats, scale=scaling, enable_gqa=True)
        return output.to(query.dtype).transpose(1, 2).contiguous(), None
    query = query * (size**-0.5 if scaling is None else scaling)
    key, value = (repeat_kv(tensor, heads // key.shape[1]) for tensor in (key, value))
    step = max(1, SCORES_IN_CACHE // (length * key.shape[2]))

    def part(row: slice, head: slice) -> Tensor:
        scores = query[row, head] @ key[row, head].mT
        return (scores if mask is None else scores.add_(mask[row])).softmax(-1) @ value[row, head]

    if step >= rows * heads:
        return part(slice(None), slice(None)).transpose(1, 2).contiguous(), None
    output = query.new_empty(rows, length, heads, value.shape[-1])
    for row in range(rows):
        for head in range(0, heads, step):
            output[row, :, head : head + step] = part(slice(row, row + 1), slice(head, head + step))[0].transpose(0, 1)
    return output, None


AttentionInterface.register(ATTENTION, attend)
AttentionMaskInterface.register(ATTENTION, eager_mask)
