"""A temporary folder that only its owner can read, and whose files outlive neither the process nor a few hours."""

import atexit
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from tempfile import gettempdir, mkdtemp
from threading import Thread, current_thread, main_thread

from filelock import FileLock

PREFIX, LOCK = "cife-page-", "lock"
KEEP_SECONDS = 6 * 60 * 60


def private_folder() -> Path:
    """Any that a killed process left behind is deleted now."""
    for lock in Path(gettempdir()).glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError), FileLock(lock, blocking=False):
            rmtree(lock.parent)
    folder = Path(mkdtemp(prefix=PREFIX))
    (held := FileLock(folder / LOCK, thread_local=False)).acquire()

    def delete() -> None:
        held.release()
        rmtree(folder, ignore_errors=True)

    def leave(number: int, _: object) -> None:
        delete()
        sys.stdout.flush()
        os._exit(128 + number)  # a check that is under way would hold up an ordinary exit, and write to the folder

    atexit.register(delete)
    for name in ("SIGTERM", "SIGHUP") if current_thread() is main_thread() else ():
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), leave)
    Thread(target=_keep_sweeping, args=[folder], daemon=True).start()
    return folder


def sweep(folder: Path) -> None:
    """It deletes what lies two levels down, which is a folder for each upload, report or perceived video."""
    for path in folder.glob("*/*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEEP_SECONDS:
                rmtree(path)


def _keep_sweeping(folder: Path) -> None:
    while folder.exists():
        time.sleep(KEEP_SECONDS / 6)
        sweep(folder)
