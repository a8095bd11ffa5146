"""Multiplies 8-bit weights as they are, through ONNX Runtime, on processors that would otherwise compute in float32.

The inputs are rounded to 8 bits too, a token at a time. A few of a transformer's channels are far larger than the rest,
and would leave those no bits. So inputs and weights are both rotated first, which spreads every channel over a block
and leaves their product as it was (Ashkboos et al., QuaRot, 2024).
"""

from functools import cache
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor

from .converted import converted
from .onnx_runtime import load_onnxruntime

BLOCK = 64
LARGEST = 90  # AVX2 adds two products in 16 bits, with the inputs shifted above zero: 2 * 180 * 90 fits
ROTATION = torch.from_numpy(hadamard(BLOCK) / BLOCK**0.5).float()  # it is its own inverse
# The weights are an input, so that one graph serves every layer and they stay mapped from disk.
GRAPH = f"""
<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>
product (float[M, K] inputs, float[B, B] rotation, int8[K, N] integers, float[N] scales, float[N] bias)
    => (float[M, N] outputs)
    <int64[2] in_blocks = {{-1, {BLOCK}}}, float least = {{1e-20}},
     float step = {{{1 / LARGEST}}}, uint8 zero = {{{LARGEST}}}>
{{
    blocks = Reshape(inputs, in_blocks)
    rotated = MatMul(blocks, rotation)
    shape = Shape(inputs)
    rows = Reshape(rotated, shape)
    sizes = Abs(rows)
    largest = ReduceMax<axes = [1]>(sizes)
    peaks = Max(largest, least)
    shares = Div(rows, peaks)
    rounded = QuantizeLinear(shares, step, zero)
    products = com.microsoft.MatMulIntegerToFloat(rounded, integers, step, scales, zero)
    scaled = Mul(products, peaks)
    outputs = Add(scaled, bias)
}}
"""


def rotated(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, BLOCK) @ ROTATION.to(rows.dtype)).view(rows.shape)


def product(inputs: Tensor, integers: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
    """`rotated(inputs) @ integers * scales + bias`, to about a percent."""
    tensors = {"inputs": inputs.reshape(-1, len(integers)), "integers": integers, "scales": scales, "bias": bias}
    arrays = {name: tensor.numpy() for name, tensor in (tensors | {"rotation": ROTATION}).items()}
    (outputs,) = _session(torch.get_num_threads()).run(None, arrays)
    return torch.from_numpy(outputs).view(*inputs.shape[:-1], len(scales))


@cache
def _session(threads: int) -> Any:
    onnxruntime, graph = load_onnxruntime(), converted(GRAPH, _parsed)["graph"].numpy().tobytes()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between products, the cores are torch's
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _parsed() -> dict[str, Tensor]:
    from onnx.parser import parse_model  # It takes most of a second to import, so the graph is kept with the weights.

    return {"graph": torch.tensor(list(parse_model(GRAPH).SerializeToString()), dtype=torch.uint8)}
