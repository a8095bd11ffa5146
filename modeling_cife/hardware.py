"""Which device and precision are fastest on this machine."""

import torch


def has_bfloat16(device: str) -> bool:
    """Whether the device computes in bfloat16. Where it is emulated, it is slower than float32."""
    kind = torch.device(device).type
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return kind == "cpu" and any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def fastest_dtype(device: str) -> torch.dtype:
    return torch.bfloat16 if has_bfloat16(device) else torch.float32


def best_device() -> str:
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
