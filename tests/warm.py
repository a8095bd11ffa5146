"""Programs in processes of their own. Each is forked from one that has done the imports, which take seconds."""

import gc
import multiprocessing
import os
import runpy
import socket
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from joblib.externals.loky.backend.context import set_start_method

CONFIG = Path(__file__).parents[1] / "examples" / "launch_configs" / "multi_gpu.yaml"
ACCELERATE = Path(sys.executable).with_name("accelerate")
FORKING_TORCHRUN = {"PET_RUN_PATH": "1", "PET_START_METHOD": "fork"}

WARM = multiprocessing.get_context("forkserver")
WARM.set_forkserver_preload(["warm_up"])
os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # the server is not given this process's path


def fork_joblib():
    set_start_method(WARM.get_start_method(), force=True)


def start(*command, output=os.devnull, **variables):
    """The process of a Python script, which prints to the file `output`."""
    process = WARM.Process(target=_run, args=([*map(str, command)], output, os.environ | variables))
    process.start()
    return process


def _run(command, output, environment):
    gc.freeze()
    gc.set_threshold(100_000)
    os.environ.update(environment)
    os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), 1)
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")


def finish(*processes):
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * len(processes)


def launch(machines, *command):
    """What two processes print under `accelerate launch`, on one machine or on two that share this one."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = ["--main_process_ip=127.0.0.1", f"--main_process_port={free.getsockname()[1]}"]
    launcher = [ACCELERATE, "launch", f"--config_file={CONFIG}", f"--num_machines={machines}", *meeting]
    with NamedTemporaryFile("r") as printed:
        finish(
            *(
                start(*launcher, f"--machine_rank={rank}", *command, output=printed.name, **FORKING_TORCHRUN)
                for rank in range(machines)
            )
        )
        return printed.read()
