"""A file of any system's predictions, matched to the rows of a split."""

import os
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from ..core.errors import InputError
from ..core.labels import ASPECT_NAMES, ASPECTS, Verdict
from ..posts.tables import read_table

ALIASES = {"video_id": "id", "prediction": "explanation"}
CHOICES = {
    "verdict": {verdict.name.lower(): verdict.name.lower() for verdict in Verdict},
    "aspect": {name.lower(): code for code, full in ASPECT_NAMES.items() for name in (code, full)},
}


def read_predictions(path: str | os.PathLike[str], rows: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The result for each id of `rows`. Every fake needs one. Honest rows need one each, or none at all."""
    found: dict[str, dict[str, Any]] = {}
    for where, cells in read_table(path, [["id"], ["explanation"]], ALIASES):
        if "id" not in cells:
            raise InputError(f"{path}: {where} has no id")
        result = _parse(cells, f"{path}: {where}")
        if found.setdefault(str(cells["id"]), result) != result:
            raise InputError(f"{path}: {where} gives the id {cells['id']!r} a second prediction")
    has_honest = any(row["video_id"] in found for row in rows if not row["aspect"])
    wanted = [row["video_id"] for row in rows if row["aspect"] or has_honest]
    if missing := [row_id for row_id in wanted if row_id not in found]:
        raise InputError(f"{path}: no prediction for {len(missing)} of {len(wanted)} rows, such as {missing[0]!r}")
    if not any(found[row_id]["explanation"] for row_id in wanted):
        raise InputError(f"{path}: no row of this split has an explanation")
    for name in ("score", "verdict"):
        lacking = [row_id for row_id in wanted if name not in found[row_id]]
        if 0 < len(lacking) < len(wanted):
            raise InputError(f"{path}: the id {lacking[0]!r} has no {name}, though others do")
    return {row_id: found[row_id] for row_id in wanted}


def _parse(cells: dict[str, Any], where: str) -> dict[str, Any]:
    cells = {name: normalize("NFKC", value) if isinstance(value, str) else value for name, value in cells.items()}
    parsed: dict[str, Any] = {name: str(cells.get(name, "")) for name in ("explanation", "transcript", "description")}
    for name, choices in CHOICES.items():
        if name in cells:
            if (given := str(cells[name]).lower().rstrip(".")) not in choices:
                raise InputError(f"{where}: the {name} {cells[name]!r} is not one of {', '.join(choices)}")
            parsed[name] = choices[given]
    if "score" in cells:
        parsed["score"] = _probability(cells["score"], where)
    if isinstance(shares := cells.get("aspect_scores"), dict):
        parsed["aspect_scores"] = {aspect: _probability(shares.get(aspect), where) for aspect in ASPECTS}
    if isinstance(evidence := cells.get("evidence"), list):  # as this package's own results have it
        parsed["evidence"] = [item for item in evidence if isinstance(item, dict) and {"text", "start"} <= item.keys()]
    return parsed


def _probability(given: Any, where: str) -> float:
    text = str(given).replace(",", ".")
    try:
        if 0 <= (value := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
            return value
    except ValueError:
        pass
    raise InputError(f"{where}: the score {given!r} is not a number from 0 to 1")
