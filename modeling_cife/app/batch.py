"""`cife batch`: a list of posts. Under `accelerate launch`, the processes share the rows and the first one writes."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object
from filelock import FileLock, Timeout
from tqdm import tqdm

from ..errors import InputError
from ..evidence.text import one_line
from ..hardware import best_batch_size
from ..inputs.lists import Entry, read_list
from ..pipeline_cife import CifePipeline
from .loading import check_device, model_version, pipeline_for
from .results_file import ResultsFile


def run(arguments: Namespace) -> int:
    if (output := arguments.output).suffix.lower() not in (".jsonl", ".csv"):
        raise InputError(f"{output}: the name must end in .jsonl or .csv")
    if not output.parent.is_dir():
        raise InputError(f"{output.parent}: no such folder")
    entries, on_cpu = read_list(arguments.posts), check_device(arguments.device) == "cpu"
    state = PartialState(cpu=on_cpu)
    arguments.device = str(state.device) if state.num_processes > 1 else arguments.device
    size, is_writer = arguments.batch_size or best_batch_size(state.device), state.is_main_process
    results = ResultsFile(output, entries, model_version(arguments.model))
    with _alone(output) if is_writer else nullcontext():
        (pending,) = broadcast_object_list([results.resume() if is_writer else None])
        explain, step = pending and pipeline_for(arguments), size * state.num_processes
        with tqdm(total=len(entries), initial=len(entries) - len(pending), unit="post", disable=not is_writer) as bar:
            for start in range(0, len(pending), step):
                own = pending[start : start + step][state.process_index :: state.num_processes]
                found = gather_object(list(_explain(explain, {i: entries[i] for i in own}, arguments.allow_urls)))
                for index, result in found if is_writer else []:
                    results.add(index, result)
                    bar.update()
                    if "error" in result:
                        bar.write(one_line(f"cife: row {entries[index].id}: {result['error']}"), sys.stderr)
        if not is_writer:
            return 0
        results.put_in_order()
    counts = Counter(results.outcomes.values())
    tally = ", ".join(f"{counts[name]} {name}" for name in ("misleading", "unsure", "consistent", "failed"))
    print(one_line(f"{len(entries)} posts: {tally}; results in {output}"))
    return int(counts["failed"] > 0)


def _explain(explain: CifePipeline, entries: dict[int, Entry], allow_urls: bool) -> Iterator[tuple[int, Any]]:
    cases = {}
    for index, entry in entries.items():
        try:
            post = entry.post(allow_urls)
            cases[index] = explain.processor.examine(post.title, explain.processor.observe(post))
        except InputError as error:
            yield index, {"error": one_line(str(error))}
        except (ValueError, RuntimeError, MemoryError) as error:  # one odd file must not stop a night's run
            yield index, {"error": one_line(f"{type(error).__name__}: {error}")}
    if cases:
        yield from zip(cases, explain.explain_cases(list(cases.values())), strict=True)


@contextmanager
def _alone(output: Path) -> Iterator[None]:
    try:
        with FileLock(output.with_name(f".{output.name}.lock"), blocking=False):
            yield
    except Timeout as error:
        raise InputError(f"{output}: another run is writing to it") from error
