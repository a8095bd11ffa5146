"""`cife explain`: one video."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from ..evidence.case import clock, one_line
from ..labels import ASPECT_NAMES
from ..perception.media import check_media
from ..posts import Post
from .options import add_model, load_pipeline


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("video", help="a video or audio file")
    parser.add_argument("--title", required=True, help="the title that it was posted under, in English")
    parser.add_argument("--transcript", help="what is said; skips speech recognition")
    parser.add_argument("--description", help="what the footage shows; skips captioning")
    parser.add_argument("--json", action="store_true", help="print the whole result as JSON")
    add_model(parser)


def run(arguments: Namespace) -> int:
    post = {name: getattr(arguments, name) for name in ("title", "video", "transcript", "description")}
    # Both checks come before any model is loaded, or downloaded.
    check_media(arguments.video)
    Post.from_mapping(post)
    result = load_pipeline(arguments)(post)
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
