"""The `fake-news-video-explanation` pipeline."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from transformers import Pipeline

from .encoding.claims import CLAIM_TOKENS, encode_claims
from .errors import InputError
from .evidence.case import Case, clock
from .evidence.findings import Answer, as_evidence
from .hardware import best_batch_size, fastest_dtype
from .hub.sharing import Shareable
from .labels import ASPECTS, Doubt, Verdict
from .model.verdict import find
from .perception.observations import Damage, Region
from .posts import Post

MAX_EVIDENCE = 5


class CifePipeline(Shareable, Pipeline):
    """Takes a post, `{"title", "video", "transcript", "description"}`, and returns plain JSON.

    A list gives a list. Any other iterable, such as a generator or a `Dataset`, streams. Keyword arguments other than
    `batch_size` go to `generate()`.
    """

    _load_processor: Any = True
    _load_tokenizer: Any = False
    _load_image_processor = _load_video_processor = _load_feature_extractor = _load_tokenizer
    _batch_size: int | None
    model: Any
    processor: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._batch_size = self._batch_size or best_batch_size(self.device)
        self.processor.device = str(self.device)
        used, built_for = self.processor.perceiver.detector, self.model.config.detector
        if used != built_for:
            raise InputError(f"the processor detects with {used}, but the model's dictionary was built for {built_for}")
        self.processor.judge_model = self.model.config.judge_model

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        if isinstance(inputs, Mapping | str | bytes) or not isinstance(inputs, Iterable):
            return self([inputs], **kwargs)[0]
        if getattr(column := (getattr(inputs, "features", None) or {}).get("video"), "decode", False):
            inputs = inputs.cast_column("video", replace(column, decode=False))  # type: ignore[attr-defined,type-var]
        results = super().__call__((post for post in inputs), **kwargs)
        return list(results) if isinstance(inputs, list | tuple) else iter(results)

    def get_iterator(
        self,
        inputs: Iterable[Any],
        num_workers: int,
        batch_size: int,
        preprocess_params: Any,
        forward_params: Any,
        postprocess_params: Any,
    ) -> Iterator[dict[str, Any]]:
        """Batch with the processor's own padding, which knows the graph and the regions."""
        posts = iter(inputs)
        while batch := list(islice(posts, batch_size)):
            yield from self.run_single(batch, preprocess_params, forward_params, postprocess_params)

    def _sanitize_parameters(self, generate_kwargs: Any = None, **options: Any) -> tuple[Any, Any, Any]:
        return {}, {**options, **(generate_kwargs or {})}, {}

    def preprocess(self, input_: list[Any], **_: Any) -> dict[str, Any]:
        posts = [Post.from_mapping(post) for post in input_]
        return self._encode([self.processor.examine(post.title, self.processor.observe(post)) for post in posts])

    def explain_cases(self, cases: list[Case], **options: Any) -> list[dict[str, Any]]:
        """Results for cases from `processor.examine`, which can try many titles on a video that it observed once."""
        return self.postprocess(self.forward(self._encode(cases), **options))

    def _encode(self, cases: list[Case]) -> dict[str, Any]:
        return {"cases": cases, "inputs": self.processor.collate([self.processor.encode(case) for case in cases])}

    def _forward(self, input_tensors: dict[str, Any], **options: Any) -> Any:
        with (
            nullcontext() if self.device.type == "cpu" else torch.autocast(self.device.type, fastest_dtype(self.device))
        ):
            output, generated = self.model.explain(**input_tensors["inputs"], **options)
        cases: list[Case] = input_tensors["cases"]
        return {
            "cases": cases,
            "answers": [self._answers(case, output, row) for row, case in enumerate(cases)],
            "objects": [self._objects(case.clip.regions) for case in cases],
            "sequences": getattr(generated, "sequences", generated),
            **{name: output[name] for name in ("scores", "aspect_scores", "verdicts", "doubts", "leads")},
        }

    def postprocess(self, model_outputs: Any, **_: Any) -> list[dict[str, Any]]:
        cases: list[Case] = model_outputs["cases"]
        texts = self.processor.batch_decode(model_outputs["sequences"], skip_special_tokens=True)
        results = []
        for index, case in enumerate(cases):
            verdict, aspect_scores = (
                Verdict(int(model_outputs["verdicts"][index])),
                model_outputs["aspect_scores"][index],
            )
            answers, doubt, lead = (model_outputs[name][index] for name in ("answers", "doubts", "leads"))
            evidence = [case.passages[int(lead)]] if lead >= 0 else case.evidence[:1]
            evidence += [seen for pair in answers for answer in pair if answer for seen in answer.evidence]
            results.append(
                {
                    "explanation": texts[index * len(texts) // len(cases)].strip(),
                    "verdict": verdict.name.lower(),
                    "score": float(model_outputs["scores"][index]),
                    "claims": [claim for answer, rest in answers for claim in answer.claims(case.title, rest)],
                    "reason": Doubt(int(doubt)).name.lower() if doubt >= 0 else None,
                    "aspect": ASPECTS[int(aspect_scores.argmax())] if verdict == Verdict.MISLEADING else None,
                    "aspect_scores": dict(zip(ASPECTS, aspect_scores.tolist(), strict=True)),
                    "evidence": [as_evidence(seen) for seen in dict.fromkeys(evidence)][:MAX_EVIDENCE],
                    "transcript": case.clip.transcript,
                    "description": case.clip.description,
                    "objects": model_outputs["objects"][index],
                    "warnings": [_warning(damage) for damage in case.clip.damage],
                }
            )
        return results

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        self.processor.save_pretrained(save_directory)
        self.model.save_pretrained(save_directory, **kwargs)

    def _answers(self, case: Case, output: Any, row: int) -> list[tuple[Answer, Answer | None]]:
        """For each sentence, the judge's answer, and that on the rest of it if only some of its clauses fail."""
        if not self.model.config.use_verdict:
            return []
        answers = self._as_answers(case, output.findings[row], output.word_scores[row], output.passage_scores[row])
        remainders = {place: rest for place, answer in enumerate(answers) if (rest := answer.remainder())}
        rests = {}
        if remainders:
            again = Case(case.title, case.clip, questions=list(remainders.values()))
            inputs = {
                k: v[None].to(self.device) for k, v in encode_claims(again, self.processor.judge_tokenizer).items()
            }
            read = self.model.judge.read(*(inputs[name] for name in CLAIM_TOKENS))
            findings = find(self.model.config, read.findings, inputs["claim_quotations"])
            rests = dict(
                zip(remainders, self._as_answers(again, findings[0], read.words[0], read.passages[0]), strict=True)
            )
        return [(answer, rests.get(place)) for place, answer in enumerate(answers)]

    def _as_answers(self, case: Case, findings: Tensor, words: Tensor, passages: Tensor) -> list[Answer]:
        known, heard_above = case.passages, self.model.config.heard_above
        return [
            Answer.of(question, finding, wrongness, defaultdict(float, zip(known, shares, strict=False)), heard_above)
            for question, finding, wrongness, shares in zip(
                case.questions, findings.tolist(), words.tolist(), passages.tolist(), strict=False
            )
        ]

    def _objects(self, regions: list[Region]) -> list[dict[str, Any]]:
        """Each region under the label that IVOD gives it."""
        if not regions:
            return []
        features = torch.stack([region.feature for region in regions]).to(self.device)
        probabilities = torch.stack([region.probabilities for region in regions]).to(self.device)
        shares, classes = self.model.recognise(features, probabilities)[1].max(-1)
        labels = self.model.config.object_labels
        return [
            {
                "label": labels[index],
                "score": round(share * region.confidence, 3),
                "time": region.time,
                "box": list(region.box),
            }
            for region, share, index in zip(regions, shares.tolist(), classes.tolist(), strict=True)
        ]


def _warning(damage: Damage) -> str:
    start, end = clock(damage.start), clock(round(damage.end))
    if damage.is_cut_off:
        where = f"{start} of {end}" if damage.end - damage.start > 1 else start
        return f"The file is damaged or cut off: its {damage.part} stops at {where}. Nothing after that was checked."
    where = f"at {start}" if start == clock(damage.end) else f"between {start} and {end}"
    return f"The file is damaged: some of its {damage.part} {where} could not be decoded, and was not checked."
