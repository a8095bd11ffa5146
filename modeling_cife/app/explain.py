"""`cife explain`: one video."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.labels import ASPECT_NAMES, DOUBT_NAMES
from ..core.text import one_line
from ..evidence.case import span
from ..perception.media import check_media
from ..posts import Post
from ..posts.downloads import INFO_SUFFIX
from ..posts.lists import names_own_file
from ..posts.videos import is_url, local_video
from .claims import marked, quotation_notes, status
from .loading import pipeline_for
from .report import is_report, render_report, review


def run(arguments: Namespace) -> int:
    given = vars(arguments) | {"title": _title_beside(arguments.video) if arguments.title is None else arguments.title}
    given |= {name: Path(given[name]) for name in ("title", "transcript") if names_own_file(name, given[name])}
    # Every check comes before any model is loaded, or downloaded.
    post, report = Post.from_mapping(given), arguments.report
    if report and not report.parent.is_dir():
        raise InputError(f"{report.parent}: no such folder")
    with local_video(post.video) as video:
        check_media(video.path)
        if report and report.exists() and not is_report(report, post.title, video):
            raise InputError(f"{report}: it exists, and is not a report on this video and title; choose another name")
        reviewed = review(pipeline_for(arguments), post, video, with_pictures=bool(report))
    print(json.dumps(reviewed.result, indent=2) if arguments.json else render(reviewed.result))
    if report:
        report.write_text(render_report(reviewed), encoding="utf-8")
    return 0


def render(result: dict[str, Any]) -> str:
    why = f", {why.lower()}" if (why := ASPECT_NAMES.get(result["aspect"]) or DOUBT_NAMES.get(result["reason"])) else ""
    lines = [f"{result['verdict'].upper()} (score {result['score']:.2f}{why})", "", one_line(result["explanation"])]
    if result["suggested_title"]:
        lines += ["", f"Suggested title: {one_line(result['suggested_title'])}"]
    if result["claims"]:
        lines += ["", "Claims:"]
    for claim in result["claims"]:
        lines.append(f"  {status(claim):<12}  {marked(claim)}")
        lines += [f"  {'':<12}  {note}" for note in quotation_notes(claim)]
    if result["evidence"]:
        lines += ["", "Evidence:"]
    for item in result["evidence"]:
        lines.append(f"  {span(item['start'], item['end'])}  {item['source']:<6}  {one_line(item['text'])}")
    return "\n".join(lines + [f"\nWarning: {warning}" for warning in result["warnings"]])


def _title_beside(video: str) -> Path:
    if is_url(video) or not (info := Path(video).parent / f"{Path(video).stem}{INFO_SUFFIX}").is_file():
        raise InputError(f"{video}: give its --title, since no {INFO_SUFFIX} file lies beside it")
    return info
