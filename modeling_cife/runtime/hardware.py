"""Which device and precision are fastest on this machine."""

import torch

AMPERE = 8


def has_bfloat16(device: str | torch.device) -> bool:
    """Whether the device computes in bfloat16. Where it is emulated, it is slower than float32."""
    kind = torch.device(device).type
    if kind == "cuda":
        return bool(torch.version.hip) or torch.cuda.get_device_capability(device)[0] >= AMPERE
    return kind == "cpu" and any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def fastest_dtype(device: str | torch.device) -> torch.dtype:
    if has_bfloat16(device):
        return torch.bfloat16
    return torch.float32 if torch.device(device).type == "cpu" else torch.float16


def best_device() -> str:
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def best_batch_size(device: str | torch.device) -> int:
    """On a CPU, perception takes most of the time, and a batch would only hold results back."""
    return 1 if torch.device(device).type == "cpu" else 8
