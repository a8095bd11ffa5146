"""The paper's use of an MLLM: it lists each row's keywords, and gives each fake an aspect and a rationale.

The three questions are asked one by one in plain words, since small models cannot be trusted to write JSON.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image
from tqdm.auto import tqdm

from ..core.labels import ASPECT_NAMES
from ..core.text import plain
from ..evidence.vocabulary import keywords
from ..perception.media import read_media
from ..perception.observations import Clip
from .notes import Note

# Takes a prompt, pictures and, if the question is closed, the possible answers.
Chat = Callable[[str, list[Image.Image], Sequence[str]], str]

FRAMES = 4
MAX_CHARACTERS = 3000
MAX_KEYWORDS = 20
MIN_RATIONALE_WORDS = 4
MEANINGS = {
    "CD": "the title misstates what the footage shows or says",
    "ST": "unrelated footage is cut in",
    "SV": "the speech is replaced",
    "CA": "title, footage and speech agree, but the claim defies common sense",
}
ASK_KEYWORDS = "List up to ten keywords for the topics, objects and events of this post, separated by commas."
ASK_ASPECT = "This post is fake. Which one of these was done? Answer with its name alone.\n" + "\n".join(
    f"{ASPECT_NAMES[aspect]}: {meaning}." for aspect, meaning in MEANINGS.items()
)
ASK_RATIONALE = "This post is fake, because {meaning}. Explain in one or two sentences how that shows."


class BadReplyError(Exception):
    """A reply that cannot be used. It costs one row, not the run."""


def annotate(row: dict[str, Any], clip: Clip, chat: Chat) -> Note:
    """The model sees the post, and never the row's own annotation or class."""
    parts = {"Title": row["title"], "Footage": clip.description, "Speech": clip.transcript}
    post = "".join(f"{name}: {text[:MAX_CHARACTERS]}\n" for name, text in parts.items() if text)
    images = [frame.image for frame in read_media(row["video"], FRAMES).frames] if row["video"] else []

    def ask(question: str, choices: Sequence[str] = ()) -> str:
        return plain(chat(f"{post}\n{question}", images, choices))

    if not (words := keywords(reply := ask(ASK_KEYWORDS))[:MAX_KEYWORDS]):
        raise BadReplyError(f"no keywords in the reply {reply[:80]!r}")
    if not row["aspect"]:
        return Note(row["video_id"], words)
    aspect = parse_aspect(ask(ASK_ASPECT, list(ASPECT_NAMES.values())))
    if len((rationale := ask(ASK_RATIONALE.format(meaning=MEANINGS[aspect]))).split()) < MIN_RATIONALE_WORDS:
        raise BadReplyError(f"no rationale in the reply {rationale[:80]!r}")
    return Note(row["video_id"], words, aspect, rationale)


def parse_aspect(reply: str) -> str:
    named = [code for code, name in ASPECT_NAMES.items() if re.search(rf"\b({code}|(?i:{name}))\b", reply)]
    if len(named) != 1:
        raise BadReplyError(f"not exactly one aspect in the reply {reply[:80]!r}")
    return named[0]


def annotate_rows(
    rows: Sequence[dict[str, Any]], clips: Sequence[Clip], chat: Chat, journal: Path
) -> Iterator[Note | BadReplyError]:
    """Each note goes into `journal` as it comes, and a row that is there already is not asked about again."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    with journal.open("ab+") as file:
        file.seek(0)
        whole = file.read().rpartition(b"\n")  # a kill can leave half a line
        file.truncate(len(whole[0] + whole[1]))
        done = {fields["row_id"]: Note(**fields) for fields in map(json.loads, whole[0].splitlines())}
        for row, clip in zip(tqdm(rows, desc="Annotating"), clips, strict=True):
            if (note := done.get(row["video_id"])) is None:
                try:
                    note = annotate(row, clip, chat)
                except BadReplyError as error:
                    yield BadReplyError(f"the row {row['video_id']!r}: {error}")
                    continue
                file.write(json.dumps(asdict(note)).encode() + b"\n")
                file.flush()
            yield note
