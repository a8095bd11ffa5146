"""Reads a list of rows as people save it: CSV, TSV, XLSX, JSON or JSON Lines."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from bs4.dammit import UnicodeDammit
from openpyxl import load_workbook

from .errors import InputError

MAX_BYTES = 1024**3
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 20

Row = tuple[str, dict[str, Any]]


def read_table(path: str | os.PathLike[str], required: set[str], aliases: Mapping[str, str]) -> list[Row]:
    """Each row with where it stands, as in "line 3". Names are in lower case, and empty cells are left out.

    `required` are the columns by which the header is known. `aliases` gives the column for each other accepted name.
    """

    def column(name: Any) -> str:
        name = re.sub(r"[\s_-]+", "_", str(name or "").strip().lower())
        return aliases.get(name, name)

    def is_header(cells: Iterable[Any]) -> bool:
        return required <= set(map(column, cells))

    file = Path(path)
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError("larger than the limit of 1 GB")
        if file.suffix.lower() == ".xlsx":
            records = _under_header(_sheet(file, is_header), is_header, required)
        else:
            text = UnicodeDammit(file.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
            is_json = file.suffix.lower() in (".json", ".jsonl", ".ndjson")
            records = _json(text) if is_json else _under_header(_delimited(text, is_header), is_header, required)
        return [(where, _cells(where, pairs, column)) for where, pairs in records]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _cells(where: str, pairs: Iterable[tuple[Any, Any]], column: Any) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in pairs:
        key, value = column(name), value.strip() if isinstance(value, str) else value
        if not key or value in (None, ""):
            continue
        if key in cells and cells[key] != value:
            raise InputError(f"{where} has two different values for {key!r}")
        cells[key] = value
    return cells


def _under_header(lines: Iterable[tuple[str, list[Any]]], is_header: Any, required: set[str]) -> Iterator[Any]:
    header: list[Any] = []
    for where, cells in lines:
        filled = [index for index, cell in enumerate(cells) if cell is not None and str(cell).strip()]
        if is_header(cells):
            header = cells
        elif header and filled:
            if filled[-1] >= len(header):
                raise InputError(f"{where} has more cells than the header; put text that holds a separator in quotes")
            yield where, zip(header, cells, strict=False)
    if not header:
        raise InputError(f"no header with the columns {' and '.join(sorted(required))}")


def _delimited(text: str, is_header: Any) -> Iterator[tuple[str, list[Any]]]:
    """The separator is the one that splits a line near the top into the header."""
    csv.field_size_limit(MAX_BYTES)
    top = text[:100_000].splitlines()[:LINES_ABOVE_HEADER]
    fitting = (s for s in SEPARATORS if any(is_header(cell.strip(' "') for cell in line.split(s)) for line in top))
    reader = csv.reader(StringIO(text, newline=""), delimiter=next(fitting, ","), skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield f"line {reader.line_num}", cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} has a stray or unclosed quote ({error})") from error


def _sheet(file: Path, is_header: Any) -> list[tuple[str, list[Any]]]:
    """The rows of the one sheet that has the header."""
    try:
        with file.open("rb") as stream:
            sheets = {sheet.title: list(sheet.values) for sheet in load_workbook(stream, True, data_only=True)}
    except (BadZipFile, KeyError) as error:
        raise InputError("not an Excel workbook") from error
    names = [name for name, rows in sheets.items() if any(map(is_header, rows[:LINES_ABOVE_HEADER]))]
    if len(names) > 1:
        raise InputError(f"the sheets {names[0]!r} and {names[1]!r} both hold a list; keep one")
    return [(f"row {number}", list(row)) for name in names for number, row in enumerate(sheets[name], 1)]


def _json(text: str) -> Iterator[Any]:
    """A list of objects, or objects one after another."""
    decoder, space, values = json.JSONDecoder(), re.compile(r"\s*"), []
    position = len(text) - len(text.lstrip())
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(f"not valid JSON ({error})") from error
        values += value if isinstance(value, list) else [value]
        position = space.match(text, end).end()  # type: ignore[union-attr]
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise InputError(f"item {number} is not an object")
        yield f"item {number}", value.items()
