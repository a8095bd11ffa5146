"""A pipeline that answers at once, for testing all that surrounds the model. `test_desk.py` holds it to the real."""

from dataclasses import replace
from pathlib import Path
from shutil import which
from threading import Event
from types import SimpleNamespace

import pytest
import torch
from PIL import Image
from playwright.sync_api import sync_playwright

from modeling_cife import STARTER, CifeConfig
from modeling_cife.core.labels import ASPECTS
from modeling_cife.evidence.case import Case
from modeling_cife.evidence.findings import as_evidence
from modeling_cife.evidence.losses import warnings
from modeling_cife.perception.observations import Clip, Observation, Picture, Shot
from modeling_cife.perception.store import open_store

FALSE_TITLE, TRUE_TITLE = "Rocket launch goes ahead on schedule in calm weather", "Strong winds delay rocket launch"
ARABIC_TITLE, ARABIC_SPEECH = "BBC: إطلاق الصاروخ في طقس هادئ يوم 12 مارس!", "تم تأجيل الإطلاق 3 أيام بسبب الرياح."
MARKUP = '</script><img src=x onerror="document.title=1"> {{ 7 * 7 }} ${7 * 7} \x1b[2J'
WRONG_WORDS = ("calm", "reopens", "هادئ")
CLIP = Clip(
    speech=[
        Observation("speech", "The launch was postponed because of strong winds.", 4.2, 8.0),
        Observation("speech", ARABIC_SPEECH, 8.0, 8.2, "ar", english="The launch was put off for 3 days by the wind."),
        Observation("speech", "Yes.", 8.2, 8.3),
    ],
    footage=[Observation("footage", f"A {colour} field.", 0.0, 9.0) for colour in ("red", "blue")],
    screen=[Observation("screen", "LIVE", 9.0, 12.0)],
    shots=[Shot(0.0, 9.0, torch.ones(1, 1)), Shot(9.0, 12.0, torch.ones(1, 1))],
    pictures=[
        Picture.of(time, Image.new("RGB", (320, 180), colour), (320, 180))
        for time, colour in ((1.0, "red"), (6.0, "blue"), (10.0, "green"))
    ],
)
SHARED = {
    "segments": [{"start": 0.0, "end": 12.0, "original_start": 4.0, "original_end": 16.0}],
    "changes": [{"kind": "trimmed", "start": 0.0, "end": 4.0, "text": "Nobody says <b>", "at": 0.0}],
}
COMPARISON = SHARED | {"same": True}
EARLIER = SHARED | {
    "id": "x1",
    "title": "Old <b>",
    "date": "2019-01-02",
    "url": "https://example.org/old",
    "notes": None,
}


class StandIn:
    """Every video is `CLIP`, and a title with one of `WRONG_WORDS` misleads. One with "again" has a history.

    While `may_go` is clear, checks wait.
    """

    def __init__(self):
        config = CifeConfig(misleading_above=0.8)
        self.model, self.processor = (
            SimpleNamespace(name_or_path=str(STARTER), config=config),
            SimpleNamespace(cache=None),
        )
        self.asked, self.may_go = [], Event()
        self.may_go.set()

    def case_of(self, post, archive=None, progress=None, with_pictures=False):
        self.asked.append((post, archive))
        for stage in ("speech", "footage") if progress else ():
            progress(stage)
            self.may_go.wait()
        clip = post.supplied()
        if post.has_video:
            if store := open_store(self.processor.cache, post.video):
                store.fetch("speech", {}, list)
            clip = replace(CLIP, speech=clip.speech or CLIP.speech, pictures=CLIP.pictures * with_pictures)
        return Case(post.title, clip, language="ar" if ARABIC_TITLE in post.title else "en")

    def explain_cases(self, cases):
        return list(map(self._result, cases))

    def _result(self, case):
        title, evidence = case.title, [as_evidence(seen) for seen in case.clip.speech + case.clip.screen]
        wrong = [[title.index(word), title.index(word) + len(word)] for word in WRONG_WORDS if word in title]
        if is_traced := "again" in title:
            evidence.append(evidence[0] | {"origin": "original"})
        claim = {"text": title, "span": [0, len(title)], "wrong": wrong, "evidence": evidence, "quotations": []}
        return {
            "explanation": f'The title says "{title.replace(chr(34), "")}", 2 times.',
            "verdict": "misleading" if wrong else "consistent",
            "score": 0.97 if wrong else 0.04,
            "claims": [claim | {"status": "contradicted" if wrong else "supported"}],
            "reason": None,
            "suggested_title": title[: wrong[0][0]] if wrong else None,
            "language": case.languages,
            "seen_before": [EARLIER] * is_traced,
            "comparison": COMPARISON if is_traced else None,
            "aspect": "CD" if wrong else None,
            "aspect_scores": dict(zip(ASPECTS, (0.9, 0.06, 0.04, 0.0), strict=True)),
            "evidence": evidence,
            "transcript": case.clip.transcript,
            "description": case.clip.description,
            "objects": [],
            "warnings": warnings(replace(case.clip, speech=[])),
        }


@pytest.fixture
def stand_in(monkeypatch):
    own = StandIn()
    for command in ("batch", "explain"):
        monkeypatch.setattr(f"modeling_cife.app.{command}.pipeline_for", lambda _: own)
    return own


@pytest.fixture(scope="module")
def browser():
    if not (chromium := which("chromium") or which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def script(folder, *lines):
    """A program in which the package finds the stand-in, and which then runs these lines."""
    opening = [
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})",
        "from stand_in import StandIn; from modeling_cife.app import batch",
        "import transformers",  # last, since importing its parts replaces the module
        "transformers.pipeline = batch.pipeline_for = lambda _: StandIn()",
    ]
    (path := folder / "with_stand_in.py").write_text("\n".join([*opening, *lines]))
    return path
