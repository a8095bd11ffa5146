"""The judge's findings on a sentence, as the claims of a result."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from ..labels import Finding
from ..perception.observations import Observation
from .case import Question
from .claims import Claim, Span, Word
from .quotations import Quotation

MAX_EVIDENCE = 3
STATUS = {Finding.SUPPORTED: "supported", Finding.OPEN: "supported", Finding.CONTRADICTED: "contradicted"}
NOT_A_WORD = " \"'“”\u2018\u2019.,;:!?…()"


@dataclass(frozen=True)
class Answer:
    """
    Args:
        wrongness: For each of the claim's words, the probability that it is wrong or missing.
        evidence: The passages that decide it, strongest first.
        heard_above: The match over which a quotation counts as heard.
    """

    question: Question
    finding: Finding
    wrongness: list[float]
    evidence: list[Observation]
    heard_above: float

    @classmethod
    def of(
        cls, question: Question, finding: int, words: list[float], shares: dict[Observation, float], heard_above: float
    ) -> "Answer":
        """Its evidence is the passages that have at least half as much of the judge's vote as any."""
        ranked = sorted(question.passages, key=shares.__getitem__, reverse=True)[:MAX_EVIDENCE]
        evidence = [seen for seen in ranked if 2 * shares[seen] >= shares[ranked[0]]]
        return cls(
            question,
            Finding(finding),
            (words + [0.0] * len(question.claim.words))[: len(question.claim.words)],
            evidence,
            heard_above,
        )

    @property
    def wrong(self) -> list[Word]:
        """A quotation that was not heard, and the words that are at least half as likely to be wrong as any."""
        words = self.question.claim.words
        if self.finding in (Finding.SUPPORTED, Finding.NO_CLAIM):
            return []
        if self.finding == Finding.UNRELATED or not self.question.passages:
            return list(words)
        unheard = [found.span for found in self.question.quotations if not self._is_heard(found)]
        unheard = [] if self.finding == Finding.CONTRADICTED else unheard
        bar = 0.5 if unheard else max(self.wrongness) / 2
        return [
            word
            for word, share in zip(words, self.wrongness, strict=True)
            if share >= bar or any(start < word.end and word.start < end for start, end in unheard)
        ]

    @property
    def clauses(self) -> list[list[Word]]:
        claim = self.question.claim
        numbered = groupby(zip(claim.clauses, claim.words, strict=True), key=lambda pair: pair[0])
        return [[word for _, word in group] for _, group in numbered]

    def remainder(self) -> Question | None:
        """A failed sentence less its faulty clauses. Whether they hold has to be asked, and cannot be assumed."""
        wrong = set(self.wrong)
        words = tuple(word for clause in self.clauses if wrong.isdisjoint(clause) for word in clause)
        if self.finding not in (Finding.NOT_FOUND, Finding.CONTRADICTED) or not words:
            return None
        quotations = [found for found in self.question.quotations if _holds(words, found.span)]
        return replace(self.question, claim=Claim(words), quotations=quotations)

    def claims(self, title: str, rest: "Answer | None") -> list[dict[str, Any]]:
        """One for each clause, given the answer on the `remainder`. An open name, place or date is a claim too."""
        claims = []
        for clause in self.clauses:
            answer = rest if rest and clause[0] in rest.question.claim.words else self
            if answer.finding == Finding.NO_CLAIM:
                continue
            wrong = _runs(title, clause, answer.wrong)
            span, status = (clause[0].start, clause[-1].end), STATUS.get(answer.finding, "not_found")
            wrong = wrong or _runs(title, clause, clause) * (status != "supported")
            quotations = [answer._quotation(q) for q in answer.question.quotations if _holds(clause, q.span)]
            claims.append(_claim(title, span, status, wrong * (status != "supported"), answer.evidence, quotations))
            if answer.finding == Finding.OPEN and wrong:
                claims.append(_claim(title, (wrong[0][0], wrong[-1][1]), "not_found", wrong, [], []))
        return claims

    def _is_heard(self, quotation: Quotation) -> bool:
        return quotation.match > self.heard_above

    def _quotation(self, quotation: Quotation) -> dict[str, Any]:
        around = quotation.around if self._is_heard(quotation) else ()
        whole = around and replace(around[0], text=" ".join(seen.text for seen in around), end=around[-1].end)
        return {"span": list(quotation.span), "found": as_evidence(whole) if whole else None}


def as_evidence(seen: Observation) -> dict[str, Any]:
    source = "speech" if seen.source == "speech" else "frame"
    text = f"On screen: {seen.text}" if seen.source == "screen" else seen.text
    return {"source": source, "start": seen.start, "end": seen.end, "text": text}


def _claim(
    title: str, span: Span, status: str, wrong: list[Span], evidence: list[Observation], quotations: list[Any]
) -> dict[str, Any]:
    return {
        "text": title[slice(*span)],
        "span": list(span),
        "status": status,
        "wrong": [list(part) for part in wrong],
        "evidence": [as_evidence(seen) for seen in evidence],
        "quotations": quotations,
    }


def _holds(words: list[Word] | tuple[Word, ...], span: Span) -> bool:
    return any(word.start < span[1] and span[0] < word.end for word in words)


def _runs(title: str, clause: list[Word], marked: list[Word]) -> list[Span]:
    """The spans of neighbouring marked words, less the punctuation around them."""
    spans = []
    for run in (list(run) for is_marked, run in groupby(clause, marked.__contains__) if is_marked):
        text = title[run[0].start : run[-1].end]
        start = run[0].start + len(text) - len(text.lstrip(NOT_A_WORD))
        spans.append((start, start + len(text.strip(NOT_A_WORD))))
    return [(start, end) for start, end in spans if start < end]
