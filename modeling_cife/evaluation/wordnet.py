"""WordNet from this machine, for METEOR's synonyms. Nothing is downloaded."""

import os
import warnings
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any

from ..core.extras import needing

with needing("evaluation"):
    import nltk
    from nltk.corpus.reader import WordNetCorpusReader

SYSTEM_FOLDER = "/usr/share/wordnet"
LEXICOGRAPHER_FILES = 45
HOW_TO_INSTALL = "METEOR needs WordNet: run `python -m nltk.downloader wordnet`, or install Debian's wordnet-base"


class _SystemWordNet(WordNetCorpusReader):
    """Princeton's own layout, which lacks two things that NLTK reads and synonyms do not need."""

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return StringIO("".join(f"{index} unnamed 0\n" for index in range(LEXICOGRAPHER_FILES)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        return None


@cache
def find_wordnet() -> Any:
    """The one in `WNSEARCHDIR` or Debian's folder, or else NLTK's own, or else `None`."""
    folder = os.environ.get("WNSEARCHDIR", SYSTEM_FOLDER)
    if Path(folder, "index.noun").is_file():
        nltk.data.path.append(folder)  # NLTK opens nothing outside its path
        with warnings.catch_warnings(action="ignore"):  # that it has no other languages
            return _SystemWordNet(folder, None)
    try:
        nltk.corpus.wordnet.ensure_loaded()
    except LookupError:
        return None
    return nltk.corpus.wordnet
