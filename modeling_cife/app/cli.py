"""`cife`: results go to standard output, progress to standard error, and bad input exits with 2."""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

import torch
from transformers import pipeline

from .. import STARTER, TASK, CifeConfig
from ..errors import InputError
from ..evidence.case import clock, one_line
from ..labels import ASPECT_NAMES
from ..perception.media import check_media
from ..posts import Post


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    post = {name: getattr(arguments, name) for name in ("title", "video", "transcript", "description")}
    try:
        # Both checks come before any model is loaded, or downloaded.
        check_media(arguments.video)
        Post.from_mapping(post)
        result = _load(arguments.model, arguments.device)(post)
    except (InputError, OSError) as error:
        print(f"cife: {one_line(str(error))}", file=sys.stderr)
        return 2
    print(json.dumps(result, indent=2) if arguments.json else render(result))
    return 0


def render(result: dict[str, Any]) -> str:
    aspect = f", {ASPECT_NAMES[result['aspect']].lower()}" if result["aspect"] else ""
    lines = [f"{result['verdict'].upper()} (score {result['score']:.2f}{aspect})", "", one_line(result["explanation"])]
    if result["evidence"]:
        lines += ["", "Evidence:"]
    for item in result["evidence"]:
        when = "supplied" if item["start"] is None else f"{clock(item['start'])}-{clock(item['end'] + 0.99)}"
        lines.append(f"  {when}  {item['source']:<6}  {one_line(item['text'])}")
    return "\n".join(lines)


def _load(model: str, device: str | None) -> Any:
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"{device}: no such device on this machine") from error
    if CifeConfig.get_config_dict(model)[0].get("model_type") != CifeConfig.model_type:
        raise InputError(f"{model}: not a CIFE checkpoint")
    return pipeline(TASK, model=model, device=device)  # type: ignore[call-overload]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cife", description="Does a news video fit its title, and why?")
    explain = parser.add_subparsers(dest="command", required=True).add_parser("explain", help="explain one video")
    explain.add_argument("video", help="a video or audio file")
    explain.add_argument("--title", required=True, help="the title that it was posted under, in English")
    explain.add_argument("--transcript", help="what is said; skips speech recognition")
    explain.add_argument("--description", help="what the footage shows; skips captioning")
    explain.add_argument("--json", action="store_true", help="print the whole result as JSON")
    explain.add_argument("--model", default=str(STARTER), help="a folder or Hub repository (default: the starter)")
    explain.add_argument("--device", help="such as cpu, cuda or mps (default: the best one found)")
    return parser
