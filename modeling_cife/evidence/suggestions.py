"""The least change that makes a title fit. Only the judge can say whether one does."""

import re
from itertools import groupby

from ..core.labels import Verdict
from ..core.languages import ENGLISH
from .case import Case
from .charges import Judge
from .claims import EMOJI, JOINTS, NOT_A_WORD, Word, bare_span
from .cutter import Cut, find_cuts
from .findings import Answer

# A few words are worth a suggestion if they put the title right.
MIN_KEPT_WORDS, MIN_CORRECTED_WORDS = 5, 3
CUTS_TRIED, CORRECTED_CUTS_TRIED = 2, 3
FULL_STOPS = ".!?\u0964\u3002"
ARTICLE = re.compile(r"(?<!\S)([Aa]n?|[Tt]he) $")


def suggest(
    case: Case, answers: list[Answer], wrong: tuple[Word, ...], correction: str, judge: Judge, device: str
) -> str | None:
    """The `wrong` words corrected, or else cut out, and in either case without whatever the video lacks."""

    def cut_to_fit(title: str, answers: list[Answer], corrected: str, tries: int) -> str | None:
        """A cut that does not fit is cut again, by what the judge marks in it."""
        if not (tries and (cut := shortened(title, answers, case.language == ENGLISH, corrected, device))):
            return None
        opinion = judge(cut, case.clip)
        return cut if opinion.verdict == Verdict.CONSISTENT else cut_to_fit(cut, opinion.answers, corrected, tries - 1)

    if correction:
        title, corrected = with_correction(case.title, wrong, correction)
        if (opinion := judge(title, case.clip)).verdict == Verdict.CONSISTENT:
            return title
        if cut := cut_to_fit(title, opinion.answers, corrected, CORRECTED_CUTS_TRIED):
            return cut
    return cut_to_fit(case.title, answers, "", CUTS_TRIED)


def with_correction(title: str, words: tuple[Word, ...], correction: str) -> tuple[str, str]:
    """And the correction as it stands there. It takes the words' punctuation, capitals and hashtag's sign."""
    start, end = bare_span(title, words)
    old = title[start:end]
    if re.fullmatch(r"[#@]\w+", old):
        correction = old[0] + re.sub(r"\W", "", correction.lower() if old.islower() else correction.title())
    elif title.isupper():
        correction = correction.upper()
    elif not title[:start].strip(NOT_A_WORD) and old[:1].isupper():
        correction = correction[:1].upper() + correction[1:]
    return title[:start] + correction + title[end:], correction


def shortened(
    title: str, answers: list[Answer], is_english: bool, corrected: str = "", device: str = "cpu"
) -> str | None:
    """With the smallest cut of each sentence that failed. The `corrected` words stay, wherever they stand."""
    kept = {word for answer in answers if answer.is_claim for word in answer.question.claim.words}
    spans = [found.span() for found in re.finditer(rf"(?<!\w){re.escape(corrected)}(?!\w)", title, re.IGNORECASE)]
    needed = {word for word in kept if corrected and word.is_in(spans)}
    least, lost = MIN_CORRECTED_WORDS if needed else MIN_KEPT_WORDS, set[Word]()
    for answer in answers:
        cuts = _cuts(answer, needed, device) if is_english else [_failed(answer)]
        lost |= next((cut for cut in cuts if cut and cut.isdisjoint(needed) and len(kept - lost - cut) >= least), set())
    return _without(title, answers, lost) if lost else None


def _failed(answer: Answer) -> set[Word]:
    """A sentence cannot lose its first clause and keep the rest, which lacks a subject."""
    clauses = answer.clauses
    return {word for clause in clauses if answer.has_failed(clause) or answer.has_failed(clauses[0]) for word in clause}


def _cuts(answer: Answer, needed: set[Word], device: str) -> list[set[Word]]:
    """What an English sentence could lose: first by the marked words that it keeps, then by the words that it loses.

    Only a correction is worth keeping a marked word, or losing the main verb.
    """
    if not (failed := _failed(answer)):
        return []
    claim, marked = answer.question.claim, (answer.wrong & failed) - needed
    inside = {at for at, word in enumerate(claim.words) if any(start < word.start < end for start, end in claim.quoted)}
    runs = {
        cut: sorted((set(claim.words[run]) for run in own if inside.isdisjoint((run.start, run.stop))), key=len)
        for cut, own in find_cuts([word.text for word in claim.words], device).items()
    }
    cuts = [failed, _covering(marked, [run for run in runs[Cut.GO] if run.isdisjoint(needed)])]
    if needed.isdisjoint(claim.words):
        cuts = [cut for cut in cuts if marked <= cut]
    cuts += [set(claim.words) - run for run in runs[Cut.STAND_ALONE] if run & needed and not marked <= run]
    return sorted(cuts, key=lambda cut: (len(marked - cut), len(cut)))


def _covering(marked: set[Word], runs: list[set[Word]]) -> set[Word]:
    """Each marked word's first run. Two that cross, as the halves of "A and B" do, cannot both go."""
    chosen: list[set[Word]] = []
    for run in runs:
        if (run & marked).difference(*chosen) and all(other <= run or other.isdisjoint(run) for other in chosen):
            chosen.append(run)
    return set[Word]().union(*chosen)


def _without(title: str, answers: list[Answer], lost: set[Word]) -> str:
    """What is left of a sentence keeps its capital and its full stop, and loses what joined the rest to it."""
    for answer in reversed(answers):
        words = answer.question.claim.words
        for run in reversed([list(run) for is_lost, run in groupby(words, lost.__contains__) if is_lost]):
            before, last, after = title[: run[0].start], title[run[-1].end - 1], title[run[-1].end :]
            if run[0] is words[0] and run[-1] is words[-1]:
                after = re.sub(f"^[ {EMOJI}]+", " ", after)
            elif run[-1] is words[-1]:
                before = before.rstrip(f" {JOINTS}-") + (last if last in FULL_STOPS else "")
            elif run[0] is words[0]:
                after = _capitalised(after.lstrip()) if run[0].text.lstrip(NOT_A_WORD)[:1].isupper() else after
            elif article := ARTICLE.search(before):
                before = before[: article.start()] + _article(article[1], after.lstrip(f"#{NOT_A_WORD}"))
            elif last in JOINTS and before.rstrip()[-1] not in JOINTS:
                before = before.rstrip() + last
            title = before + after
    return re.sub(" {2,}", " ", title).strip()


def _capitalised(text: str) -> str:
    return re.sub(r"^[a-z](?![A-Z])", lambda first: first[0].upper(), text)


def _article(old: str, following: str) -> str:
    return old if old.lower() == "the" else old[0] + "n" * bool(re.match("[aeio]|u(?!ni|s)", following, re.IGNORECASE))
