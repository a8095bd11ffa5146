"""A row's result as one line of JSON or CSV, and back."""

import csv
import json
import re
from collections.abc import Iterable
from io import StringIO
from typing import Any

from ..core.formats import BATCH_VERSION
from ..core.labels import ASPECTS
from ..core.text import one_line
from ..evidence.case import span
from .claims import marked, status

VERSION_1_COLUMNS = (
    *("id", "title", "verdict", "score", "aspect", "explanation", "evidence", "warnings", "error"),
    *(*ASPECTS, "transcript", "description", "objects", "key", "format_version"),
)
COLUMNS = (*VERSION_1_COLUMNS, "reason", "claims", "suggested_title", "made_by", "made_from")
# Without the mark, Excel does not read UTF-8.
HEADER, VERSION_1_HEADER = (f"\ufeff{','.join(names)}\r\n".encode() for names in (COLUMNS, VERSION_1_COLUMNS))
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")  # noqa: RUF001
NUMBER = re.compile(r"-?\d+(\.\d+)?")


def to_line(record: dict[str, Any], title: Any, is_csv: bool) -> bytes:
    if not is_csv:
        return json.dumps(record).encode() + b"\n"
    cells = record | {"title": title}
    if "verdict" in record:
        cells |= {name: f"{share:.3f}" for name, share in record["aspect_scores"].items()} | {
            "score": f"{record['score']:.3f}",
            "evidence": " | ".join(
                f"{span(item['start'], item['end'])} {item['source']}: {item['text']}" for item in record["evidence"]
            ),
            "claims": " | ".join(f"{status(claim)}: {marked(claim)}" for claim in record["claims"]),
            "objects": ", ".join(dict.fromkeys(found["label"] for found in record["objects"])),
            "warnings": " ".join(record["warnings"]),
        }
    return _csv_line(_as_text(cells.get(name)) for name in COLUMNS)


def from_line(line: bytes, is_csv: bool) -> dict[str, Any] | None:
    """The record, or `None` if the line is none of ours."""
    record: dict[str, Any]
    try:
        if is_csv:
            csv.field_size_limit(max(len(line), csv.field_size_limit()))
            cells = next(csv.reader([line.decode()]))
            record = dict(zip(VERSION_1_COLUMNS if len(cells) < len(COLUMNS) else COLUMNS, cells, strict=True))
        else:
            record = json.loads(line)
        record["format_version"] = int(record["format_version"])
        return record if isinstance(record["key"], str) and (record.get("error") or record["verdict"]) else None
    except (ValueError, LookupError, TypeError, csv.Error):
        return None


def migrated(record: dict[str, Any], line: bytes, is_csv: bool) -> bytes:
    """A row of version 1 keeps all that it has. No claim of it was judged, so it has none."""
    if record["format_version"] == BATCH_VERSION:
        return line
    record = record | {"format_version": BATCH_VERSION}
    if is_csv:
        return _csv_line(record.get(name, "") for name in COLUMNS)
    return json.dumps(record | {"claims": [], "reason": None, "suggested_title": None}).encode() + b"\n"


def _csv_line(cells: Iterable[Any]) -> bytes:
    csv.writer(line := StringIO(), quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue().encode()


def _as_text(value: Any) -> str:
    """On one line, and behind an apostrophe if a spreadsheet would run it."""
    text = "" if value is None else str(value)
    text = text if text.isprintable() else one_line(text)
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text
