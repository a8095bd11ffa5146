"""`cife dictionary`: build Z and C from a data set's training rows, or expand them with more."""

import hashlib
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from ..evidence.case import one_line
from ..formats import FORMAT_VERSION
from ..perception.objects import load_detector
from ..perception.observations import Clip
from ..processing_cife import CifeProcessor
from ..training.annotation import annotate_rows
from ..training.assembly import read_recipe
from ..training.boxes import label_regions
from ..training.chat import KEY_VARIABLE, EndpointChat, LocalChat
from ..training.dictionary import FILE_NAME, Dictionary
from ..training.notes import Note, note_from_labels
from ..training.rows import observe_rows
from .options import add_data, add_device, add_videos, device_of, load_split


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    build = actions.add_parser("build", help="make new dictionaries")
    add_data(build)
    build.add_argument("--output", dest="folder", required=True, help="a folder for them")
    build.add_argument("--categories", help="with --boxes, keep the clusters of the dictionaries in this folder")
    add = actions.add_parser("add", help="expand them in place with the rows and photos that they lack")
    add.add_argument("folder", help="the dictionaries' folder")
    add.add_argument("data", nargs="?", help="a folder in FakeVE's layout")
    for action in (build, add):
        action.add_argument("--boxes", help="labelled boxes in COCO format")
        action.add_argument("--annotator", help="the chat model to ask (default: none; use the rows' own labels)")
        action.add_argument("--endpoint", help=f"send the posts to this OpenAI-compatible URL, with ${KEY_VARIABLE}")
        action.add_argument("--config", help="a folder of hub_configs/ whose detector or perception is not the default")
        add_videos(action)
        add_device(action)


def run(arguments: Namespace) -> int:
    if arguments.endpoint and not arguments.annotator:
        raise InputError("--endpoint needs --annotator, the name of the model there")
    config, processor = read_recipe(arguments.config)
    processor.device, processor.cache = device_of(arguments), arguments.cache
    if arguments.action == "build":
        if Path(arguments.folder, FILE_NAME).exists():
            raise InputError(f"{arguments.folder}: it already holds dictionaries; use `add`, or another folder")
        if arguments.categories and not arguments.boxes:
            raise InputError("--categories needs --boxes; without them, the categories are the starter's")
        clusters = Dictionary.load(arguments.categories).clusters if arguments.categories else None
        notes, clips, failed = _take_notes(arguments, processor, [])
        dictionary = Dictionary.build(notes, clips, config, processor.sentence_encoder, arguments.boxes, clusters)
    else:
        if not (arguments.data or arguments.boxes):
            raise InputError("nothing to add: give a data folder, --boxes or both")
        dictionary, failed = Dictionary.load(arguments.folder), 0
        detector = processor.perception["detector"] = dictionary.settings["detector"]
        if arguments.data:
            notes, clips, failed = _take_notes(arguments, processor, dictionary.sources)
            dictionary.add_rows(notes, clips)
        if arguments.boxes:
            dictionary.add_boxes(label_regions(arguments.boxes, load_detector(detector, processor.device)))
    dictionary.save(arguments.folder)
    words, filled = sum(map(len, dictionary.categories.values())), int(dictionary.ivod.counts.count_nonzero())
    print(f"Z: {words} keywords in {len(dictionary.clusters)} categories, of which {filled} hold regions")
    print(f"C: {len(dictionary.entries)} rationales")
    if failed:
        print(f"{failed} rows were left out; `cife dictionary add` asks about them again")
    return int(bool(failed))


def _take_notes(arguments: Namespace, processor: CifeProcessor, known: list[str]) -> tuple[list[Note], list[Clip], int]:
    """A note and a clip for each new training row, and the number of rows whose replies were of no use."""
    rows, added = load_split(arguments, "train", need_annotations=not arguments.annotator), set(known)
    rows = rows.select([index for index, row_id in enumerate(rows["video_id"]) if row_id not in added])
    clips = observe_rows(rows, processor)
    if not (name := arguments.annotator):
        return [note_from_labels(row, clip.description) for row, clip in zip(rows, clips, strict=True)], clips, 0
    chat = EndpointChat(name, arguments.endpoint) if arguments.endpoint else LocalChat(name, processor.device)
    journal = f"notes-v{FORMAT_VERSION}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.jsonl"
    kept = []
    for note, clip in zip(annotate_rows(list(rows), clips, chat, Path(arguments.folder, journal)), clips, strict=True):
        if isinstance(note, Note):
            kept.append((note, clip))
        else:
            print(f"cife: {one_line(str(note))}", file=sys.stderr)
    if clips and not kept:
        raise InputError(f"{name}: none of its replies could be used")
    return [note for note, _ in kept], [clip for _, clip in kept], len(clips) - len(kept)
