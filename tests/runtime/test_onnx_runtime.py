import os
import subprocess
import sys

from modeling_cife.runtime import onnx_runtime


def test_onnx_runtime_starts_without_its_telemetry(tmp_path):
    """With telemetry on, it writes a device ID and a queue of events under the home folder as it starts."""
    script = f"import runpy; runpy.run_path({onnx_runtime.__file__!r})['load_onnxruntime']()"
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(tmp_path))
    system = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}  # it is quiet under CI
    subprocess.run([sys.executable, "-c", script], env=system | folders, check=True)
    assert not list(tmp_path.iterdir())
