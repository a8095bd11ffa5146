"""`cife evaluate`: score a model, or any system's file of predictions, on a split."""

import json
import sys
from argparse import Namespace
from typing import Any

from transformers import set_seed

from ..core.errors import InputError
from ..core.formats import PREDICTIONS_VERSION
from ..evaluation.predictions import read_predictions
from ..evaluation.scores import Scored
from ..evaluation.wordnet import HOW_TO_INSTALL, find_wordnet
from ..model.checkpoints import loading_options
from ..pipeline_cife import CifePipeline
from ..training.assembly import untuned
from ..training.rows import explain_rows
from .loading import check_device, pipeline_for
from .splits import load_split

PERCENTAGES = ("bleu", "rouge", "meteor", "sentbert")


def run(arguments: Namespace) -> int:
    rows = load_split(arguments, arguments.split, need_videos=not arguments.predictions).to_list()
    if arguments.output and (arguments.predictions or arguments.output.exists()):
        raise InputError(f"{arguments.output}: --output takes a new file, for a model's predictions")
    if arguments.output and not arguments.output.parent.is_dir():
        raise InputError(f"{arguments.output.parent}: no such folder")
    others = [read_predictions(arguments.against, rows)] if arguments.against else []
    if not find_wordnet():
        print(f"cife: {HOW_TO_INSTALL}", file=sys.stderr)
    systems = [read_predictions(arguments.predictions, rows) if arguments.predictions else _predict(rows, arguments)]
    systems += others
    rows = [row for row in rows if all(row["video_id"] in system for system in systems)]
    report = Scored.report(*(Scored(rows, [system[row["video_id"]] for row in rows]) for system in systems))
    print(json.dumps({"meteor": None} | report, indent=2) if arguments.json else render(report))
    return 0


def render(report: dict[str, Any]) -> str:
    """A Markdown table of every figure and its interval, and another of the differences if there are any."""
    sections = {"All": report, **report["aspects"]}
    heads = [f"{name} ({section['fakes']} fakes)" for name, section in sections.items()]
    tables = [_table("Score", heads, list(sections.values()))]
    if "difference" in report:
        tables.append(_table("Difference", heads, [section["difference"] for section in sections.values()]))
    return "\n\n".join(tables)


def with_interval(section: dict[str, Any], name: str) -> str:
    if name not in section:
        return ""
    digits = 1 if name.startswith(PERCENTAGES) else 3
    value, low, high = (f"{number:.{digits}f}" for number in (section[name], *section["intervals"][name]))
    return f"{value} ({low} to {high})"


def load_untuned(name: str, device: str | None = None, dtype: str = "auto", in_4bit: bool = False) -> Any:
    device = check_device(device)
    model, processor = untuned(name, dtype=dtype, **loading_options(in_4bit, None, device))
    return CifePipeline(model=model, processor=processor, device=device)


def _table(corner: str, heads: list[str], sections: list[dict[str, Any]]) -> str:
    lines = [[corner, *heads]]
    lines += [[name, *(with_interval(section, name) for section in sections)] for name in sections[0]["intervals"]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _predict(rows: list[dict[str, Any]], arguments: Namespace) -> dict[str, dict[str, Any]]:
    explain = pipeline_for(arguments, load_untuned) if arguments.untuned else pipeline_for(arguments)
    explain.processor.cache = arguments.cache
    explain.model.config.use_reader |= arguments.use_reader
    set_seed(0)  # the paper's recipe samples
    results = explain_rows(rows, explain, arguments.batch_size)
    if arguments.output:
        lines = (
            json.dumps({"id": key, "format_version": PREDICTIONS_VERSION, **value}) for key, value in results.items()
        )
        arguments.output.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return results
