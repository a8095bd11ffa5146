"""`cife bias`: the planted-bias experiment, on a data set's training rows."""

import json
from argparse import Namespace

from ..core.errors import InputError
from ..training.planted_bias import PLANTED, UNBIASED, measure, read_posts
from .loading import load_pipeline
from .splits import load_split

CUES = ("object", "aspect")


def run(arguments: Namespace) -> int:
    rows = list(load_split(arguments, "train", need_annotations=False))
    explain = load_pipeline(arguments.model, arguments.device)
    if not explain.model.config.use_verdict:
        raise InputError(f"{arguments.model}: it has no judge")
    explain.processor.cache = arguments.cache
    posts = read_posts(rows, explain.model, explain.processor, arguments.rows, arguments.object)
    found = {cue: measure(posts, explain.model, cue, arguments.seeds) for cue in CUES}
    if arguments.json:
        print(json.dumps({"rows": len(posts.is_fake), "planted_aspect": posts.aspect, **found}, indent=2))
        return 0
    print(f"{len(posts.is_fake)} rows, {arguments.seeds} seeds. Accuracy where the bias is reversed, in percent.\n")
    print(f"| | Object: {arguments.object} | Won back | Aspect: {posts.aspect} | Won back |\n{'|---' * 5}|")
    for name in found[CUES[0]]:
        cells = [
            "" if figure == "won_back" and name in (UNBIASED, PLANTED) else _percent(*found[cue][name][figure])
            for cue in CUES
            for figure in ("accuracy", "won_back")
        ]
        print(f"| {name} | {' | '.join(cells)} |")
    return 0


def _percent(value: float, low: float, high: float) -> str:
    return f"{100 * value:.0f} ({100 * low:.0f} to {100 * high:.0f})"
