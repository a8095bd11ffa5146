"""`cife dictionary`: build Z and C from a data set's training rows, or expand them with more."""

import hashlib
import sys
from argparse import Namespace
from pathlib import Path

from ..core.errors import InputError
from ..core.formats import DICTIONARY_VERSION
from ..core.text import one_line
from ..dictionaries.annotation import annotate_rows
from ..dictionaries.boxes import label_regions
from ..dictionaries.chat import EndpointChat, LocalChat
from ..dictionaries.dictionary import FILE_NAME, Dictionary
from ..dictionaries.notes import Note, note_from_labels
from ..perception.objects import load_detector
from ..perception.observations import Clip
from ..processing_cife import CifeProcessor
from ..training.assembly import read_recipe
from ..training.rows import observe_rows
from .loading import check_device
from .splits import load_split


def run(arguments: Namespace) -> int:
    if arguments.endpoint and not arguments.annotator:
        raise InputError("--endpoint needs --annotator, the name of the model there")
    config, processor = read_recipe(arguments.config)
    processor.device, processor.cache = check_device(arguments.device), arguments.cache
    if arguments.action == "build":
        if Path(arguments.folder, FILE_NAME).exists():
            raise InputError(f"{arguments.folder}: it already holds dictionaries; use `add`, or another folder")
        if arguments.categories and not arguments.boxes:
            raise InputError("--categories needs --boxes; without them, the categories are the starter's")
        clusters = Dictionary.load(arguments.categories).clusters if arguments.categories else None
        notes, clips, failed = _take_notes(arguments, processor, [])
        dictionary = Dictionary.build(
            notes, clips, config, processor.sentence_encoder, arguments.boxes, clusters, processor.device
        )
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
    journal = f"notes-v{DICTIONARY_VERSION}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.jsonl"
    kept = []
    for note, clip in zip(annotate_rows(list(rows), clips, chat, Path(arguments.folder, journal)), clips, strict=True):
        if isinstance(note, Note):
            kept.append((note, clip))
        else:
            print(f"cife: {one_line(str(note))}", file=sys.stderr)
    if clips and not kept:
        raise InputError(f"{name}: none of its replies could be used")
    return [note for note, _ in kept], [clip for _, clip in kept], len(clips) - len(kept)
