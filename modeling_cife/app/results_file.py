"""The output of `cife batch`: one line for each row, added as it comes, from which a run can resume."""

import csv
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from typing import Any

from ..checkpoints import STARTER
from ..errors import InputError
from ..evidence.case import span
from ..evidence.text import one_line
from ..formats import BATCH_VERSION, check_format
from ..inputs.lists import Entry
from ..labels import ASPECTS
from .claims import marked, status

VERSION_1_COLUMNS = (
    *("id", "title", "verdict", "score", "aspect", "explanation", "evidence", "warnings", "error"),
    *(*ASPECTS, "transcript", "description", "objects", "key", "format_version"),
)
COLUMNS = (*VERSION_1_COLUMNS, "reason", "claims")
# Without the mark, Excel does not read UTF-8.
HEADER, VERSION_1_HEADER = (f"\ufeff{','.join(names)}\r\n".encode() for names in (COLUMNS, VERSION_1_COLUMNS))
# What `model_version` gave for the starters of the releases that wrote version 1.
EARLIER_STARTERS = ("starter f04d31a03f55",)
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")  # noqa: RUF001
NUMBER = re.compile(r"-?\d+(\.\d+)?")


class ResultsFile:
    """Each line has a `key`, a digest of the model and the row, by which a run tells its own results from another's."""

    def __init__(self, path: Path, entries: list[Entry], model_version: str) -> None:
        self.path, self.entries, self.is_csv = path, entries, path.suffix.lower() == ".csv"
        self.keys = _keys(entries, model_version)
        # The default model changes with the release. Rows that an earlier one finished are kept, under their own keys.
        earlier = EARLIER_STARTERS if model_version.startswith(f"{STARTER.name} ") else ()
        self.key_of = {
            old: key
            for model in (model_version, *earlier)
            for old, key in zip(_keys(entries, model), self.keys, strict=True)
        }
        self.lines: dict[str, bytes] = {}
        self.outcomes: dict[str, str] = {}  # each key's verdict, or "failed"

    def resume(self) -> list[int]:
        """The rows that are still to do. A failed row is tried again, and a line cut short by a kill is dropped."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if content.startswith(VERSION_1_HEADER) and self.is_csv:
            content = HEADER + content.removeprefix(VERSION_1_HEADER)
        if self.is_csv and not content.startswith(HEADER) and not HEADER.startswith(content):
            raise self._refusal()
        *lines, tail = content[len(HEADER) * self.is_csv :].split(b"\n")
        records = [self._migrate(self._parse(line), line) for line in lines if line.strip()]
        if not records and not self.is_csv and not self._could_begin(tail):
            raise self._refusal()
        keys = self.key_of
        # A failed row may have been corrected since, as long as the file is evidently this list's.
        is_ours = any(record["key"] in keys for record, _ in records)
        for record, line in records:
            if record["key"] not in keys and not (is_ours and record.get("error")):
                raise self._refusal()
            if not record.get("error"):
                self.lines[keys[record["key"]]], self.outcomes[keys[record["key"]]] = line, record["verdict"]
        self.put_in_order()
        return [index for index, key in enumerate(self.keys) if key not in self.lines]

    def add(self, index: int, result: dict[str, Any]) -> None:
        key, line = self.keys[index], self._line(index, result)
        with self.path.open("ab") as file:
            file.write(line)
        self.lines[key], self.outcomes[key] = line, result.get("verdict", "failed")

    def put_in_order(self) -> None:
        content = HEADER * self.is_csv + b"".join(self.lines.get(key, b"") for key in self.keys)
        if not self.path.exists():
            self.path.write_bytes(content)
        elif self.path.read_bytes() != content:
            with (part := self.path.with_name(f".{self.path.name}.part")).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            part.chmod(self.path.stat().st_mode)
            part.replace(self.path.resolve())

    def _line(self, index: int, result: dict[str, Any]) -> bytes:
        entry = self.entries[index]
        record = {"id": entry.id, **result, "key": self.keys[index], "format_version": BATCH_VERSION}
        if not self.is_csv:
            return json.dumps(record).encode() + b"\n"
        record["title"] = entry.cells.get("title")
        if "verdict" in result:
            record |= {name: f"{share:.3f}" for name, share in result["aspect_scores"].items()} | {
                "score": f"{result['score']:.3f}",
                "evidence": " | ".join(
                    f"{span(item['start'], item['end'])} {item['source']}: {item['text']}"
                    for item in result["evidence"]
                ),
                "claims": " | ".join(f"{status(claim)}: {marked(claim)}" for claim in result["claims"]),
                "objects": ", ".join(dict.fromkeys(found["label"] for found in result["objects"])),
                "warnings": " ".join(result["warnings"]),
            }
        return _csv_line(_as_text(record.get(name)) for name in COLUMNS)

    def _migrate(self, record: dict[str, Any], line: bytes) -> tuple[dict[str, Any], bytes]:
        """A row of version 1 keeps all that it has. No claim of it was judged, so it has none."""
        if int(record["format_version"]) == BATCH_VERSION:
            return record, line + b"\n"
        record = record | {"format_version": BATCH_VERSION}
        if self.is_csv:
            return record, _csv_line(record.get(name, "") for name in COLUMNS)
        return record, json.dumps(record | {"claims": [], "reason": None}).encode() + b"\n"

    def _parse(self, line: bytes) -> dict[str, Any]:
        try:
            if self.is_csv:
                cells = next(csv.reader([line.decode()]))
                record = dict(zip(VERSION_1_COLUMNS if len(cells) < len(COLUMNS) else COLUMNS, cells, strict=True))
            else:
                record = json.loads(line)
            version, _ = int(record["format_version"]), (str(record["key"]), record.get("error") or record["verdict"])
        except (ValueError, LookupError, TypeError, csv.Error) as error:
            raise self._refusal() from error
        check_format(version, BATCH_VERSION, str(self.path))
        return record

    def _could_begin(self, tail: bytes) -> bool:
        """Whether a file's only, unfinished line is the start of one of this run's."""
        openings = (json.dumps({"id": entry.id})[:-1].encode() + b", " for entry in self.entries)
        is_closed = re.search(rb"}\s*\Z", tail) and _is_json(tail)
        if is_closed:
            return self._parse(tail)["key"] in self.key_of
        return any(tail.startswith(opening) or opening.startswith(tail) for opening in openings)

    def _refusal(self) -> InputError:
        return InputError(
            f"{self.path}: it holds results of another list or model, or was edited since; choose another --output"
        )


def _keys(entries: list[Entry], model_version: str) -> list[str]:
    seen: Counter[str] = Counter()
    keys = []
    for entry in entries:
        seen[row := json.dumps([model_version, entry.id, entry.cells], sort_keys=True, default=str)] += 1
        keys.append(hashlib.sha256(f"{row}{seen[row]}".encode()).hexdigest()[:16])
    return keys


def _csv_line(cells: Iterable[Any]) -> bytes:
    csv.writer(line := StringIO(), quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue().encode()


def _is_json(text: bytes) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _as_text(value: Any) -> str:
    """On one line, and behind an apostrophe if a spreadsheet would run it."""
    text = "" if value is None else str(value)
    text = text if text.isprintable() else one_line(text)
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text
