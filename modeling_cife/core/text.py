"""Text as the models read it, and as it is compared when spelling cannot be trusted."""

import re
import unicodedata

QUOTES = str.maketrans(dict.fromkeys('"“”‘’„«»', "'"))  # noqa: RUF001


def plain(text: str) -> str:
    """Text as the model reads it. Double quotes become single, since explanations quote with double ones."""
    return one_line(unicodedata.normalize("NFKC", text).translate(QUOTES))


def one_line(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return " ".join(
        re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\u200b\u202a-\u202e\u2066-\u2069]", " ", text).split()
    )


def letters(text: str) -> str:
    """Lower-case letters and digits alone, with no letter doubled: speech and screens are misread in all else."""
    return re.sub(r"(\D)\1+", r"\1", re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).lower()))
