"""ONNX Runtime, whose official builds report their use to Microsoft unless they are told not to."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read once, when the library starts


def load_onnxruntime() -> Any:
    """It is imported only when needed. If a program started it before this package, its events are turned off."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
