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

from ..core.errors import InputError, ModelError
from ..core.text import one_line
from ..evidence.case import Case
from ..pipeline_cife import CifePipeline
from ..posts.lists import Entry, read_list
from ..runtime.hardware import best_batch_size
from .loading import check_device, made_by, model_version, pipeline_for
from .results_file import ResultsFile, made_from


def run(arguments: Namespace) -> int:
    if (output := arguments.output).suffix.lower() not in (".jsonl", ".csv"):
        raise InputError(f"{output}: the name must end in .jsonl or .csv")
    if not output.parent.is_dir():
        raise InputError(f"{output.parent}: no such folder")
    entries, on_cpu = read_list(arguments.posts), check_device(arguments.device) == "cpu"
    state = PartialState(cpu=on_cpu)
    arguments.device = str(state.device) if state.num_processes > 1 else arguments.device
    size, is_writer = arguments.batch_size or best_batch_size(state.device), state.is_main_process
    results = ResultsFile(output, entries, model_version(arguments.model), made_by(arguments))
    with _alone(output) if is_writer else nullcontext():
        begun = output.with_name(f".{output.name}.begun")
        (pending,) = broadcast_object_list([_pending(results, begun) if is_writer else None])
        explain, step = pending and pipeline_for(arguments), size * state.num_processes
        with tqdm(total=len(entries), initial=len(entries) - len(pending), unit="post", disable=not is_writer) as bar:
            for start in range(0, len(pending), step):
                if is_writer:
                    with begun.open("a") as file:
                        print(*(results.keys[row] for row in pending[start : start + step]), file=file)
                own = pending[start : start + step][state.process_index :: state.num_processes]
                found = gather_object(list(_explain(explain, {i: entries[i] for i in own}, arguments.allow_urls)))
                for index, result, files in found if is_writer else []:
                    results.add(index, result, files)
                    bar.update()
                    if "error" in result:
                        bar.write(one_line(f"cife: row {entries[index].id}: {result['error']}"), sys.stderr)
        if not is_writer:
            return 0
        results.put_in_order()
        begun.unlink(missing_ok=True)
    counts = Counter(results.outcomes.values())
    tally = ", ".join(f"{counts[name]} {name}" for name in ("misleading", "unsure", "consistent", "failed"))
    print(one_line(f"{len(entries)} posts: {tally}; results in {output}"))
    return int(counts["failed"] > 0)


def _pending(results: ResultsFile, begun: Path) -> list[int]:
    """A row that a run died on comes last, since a decoder that crashes on it would do so every time."""
    pending = results.resume()
    if results.outdated:
        note = f"{len(results.outdated)} results are out of date, and are made again; see {results.superseded}"
        print(one_line(f"cife: {note}"), file=sys.stderr)
    deaths = Counter(begun.read_text(encoding="ascii", errors="ignore").split() if begun.exists() else ())
    return sorted(pending, key=lambda row: deaths[results.keys[row]])


def _explain(explain: CifePipeline, entries: dict[int, Entry], allow_urls: bool) -> Iterator[tuple[int, Any, Any]]:
    """Each row with its result and its `made_from`. No failure of one row stops the others."""
    cases, files = {}, {row: made_from(entry) for row, entry in entries.items()}
    for row, entry in entries.items():
        try:
            post = entry.post(allow_urls)
            cases[row] = explain.processor.examine(post.title, explain.processor.observe(post))
        except ModelError:
            raise
        except Exception as error:
            yield row, _failure(error), files[row]
    for row, result in zip(cases, _results(explain, list(cases.values())), strict=True):
        notes = {"warnings": [*entries[row].warnings, *result["warnings"]]} if "warnings" in result else {}
        yield row, result | notes, files[row]


def _results(explain: CifePipeline, cases: list[Case]) -> list[dict[str, Any]]:
    try:
        return explain.explain_cases(cases) if cases else []
    except ModelError:
        raise
    except Exception as error:
        return [_results(explain, [case])[0] for case in cases] if len(cases) > 1 else [_failure(error)]


def _failure(error: Exception) -> dict[str, Any]:
    return {"error": one_line(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")}


@contextmanager
def _alone(output: Path) -> Iterator[None]:
    try:
        with FileLock(output.with_name(f".{output.name}.lock"), blocking=False):
            yield
    except Timeout as error:
        raise InputError(f"{output}: another run is writing to it") from error
