"""The `fake-news-video-explanation` pipeline."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import compress, islice
from typing import Any

import torch
from transformers import Pipeline

from .core.errors import InputError
from .core.labels import ASPECTS, Doubt, Part, Point, Reason, Verdict
from .evidence.case import Case
from .evidence.charges import Charge, Opinion, find_charges
from .evidence.claims import Word
from .evidence.findings import Answer, Outcome, as_evidence
from .evidence.history import TracedCase, trace
from .evidence.losses import notice, warnings
from .evidence.retelling import retold
from .evidence.suggestions import suggest
from .hub.sharing import Shareable
from .model.briefing import Choice
from .perception.observations import Clip, Region
from .posts import Post
from .posts.videos import local_video
from .provenance import Archive
from .runtime.hardware import best_batch_size, fastest_dtype

MAX_EVIDENCE = 5


class CifePipeline(Shareable, Pipeline):
    """Takes a post, `{"title", "video", "transcript", "description", "original"}`, and returns plain JSON.

    A list gives a list. Any other iterable, such as a generator or a `Dataset`, streams. `archive` is the folder of
    one in which to look for the footage. Other keyword arguments than that, `batch_size` and `suggest_title` go to
    `generate()`.
    """

    _load_processor: Any = True
    _load_tokenizer: Any = False
    _load_image_processor = _load_video_processor = _load_feature_extractor = _load_tokenizer
    _batch_size: int | None
    model: Any
    processor: Any

    def __init__(self, model: Any, device: Any = None, **kwargs: Any) -> None:
        """A model that is spread over devices, or quantized, stays where it was loaded."""
        if getattr(model, "hf_device_map", None):
            device = None
        elif getattr(model.backbone.base, "is_quantized", False):
            device = model.device
        super().__init__(model, device=device, **kwargs)
        self._batch_size = self._batch_size or best_batch_size(self.device)
        self.processor.device = str(self.device)
        used, built_for = self.processor.perceiver.detector, self.model.config.detector
        if used != built_for:
            raise InputError(f"the processor detects with {used}, but the model's dictionary was built for {built_for}")
        self.processor.follow_judges(self.model.config)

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
        searched = {"archive": options.pop("archive")} if "archive" in options else {}
        return searched, {**options, **(generate_kwargs or {})}, {}

    def preprocess(self, input_: list[Any], **options: Any) -> dict[str, Any]:
        return self._encode([self._case_of(Post.from_mapping(post), options.get("archive")) for post in input_])

    def case_of(
        self,
        post: Post,
        archive: Archive | str | os.PathLike[str] | None = None,
        progress: Callable[[str], object] | None = None,
        with_pictures: bool = False,
    ) -> Case:
        """A post as `explain_cases` takes it, with what its original and the archive tell.

        The archive is by default the pipeline's own. The last two arguments are those of `processor.observe`.
        """
        return self._case_of(post, archive or self._preprocess_params.get("archive"), progress, with_pictures)

    def _case_of(
        self, post: Post, archive: Any, progress: Callable[[str], object] | None = None, with_pictures: bool = False
    ) -> Case:
        if not (archive or post.original):
            return self.processor.examine(post.title, self.processor.observe(post, progress, with_pictures))
        archive = Archive(archive) if archive and not isinstance(archive, Archive) else archive
        with local_video(post.video) if post.has_video else nullcontext() as video:
            post = replace(post, video=video.path) if video else post
            history = trace(post, archive, self.processor.perceiver, progress)
            case = self._case_of(replace(post, original=None), None, progress, with_pictures)
        return TracedCase(**vars(case), history=history)

    def explain_cases(self, cases: list[Case], **options: Any) -> list[dict[str, Any]]:
        """Results for cases from `processor.examine`, which can try many titles on a video that it observed once."""
        return self.postprocess(self.forward(self._encode(cases), **options))

    def _encode(self, cases: list[Case]) -> dict[str, Any]:
        return {"cases": cases, "inputs": self.processor.collate([self.processor.encode(case) for case in cases])}

    def _forward(self, input_tensors: dict[str, Any], **options: Any) -> Any:
        suggest_title = options.pop("suggest_title", True)
        is_mixed = self.device.type != "cpu" and not self.model.is_dtype_chosen
        with torch.autocast(self.device.type, fastest_dtype(self.device)) if is_mixed else nullcontext():
            output, generated, choices = self.model.explain_choices(**input_tensors["inputs"], **options)
        cases: list[Case] = input_tensors["cases"]
        return {
            "cases": cases,
            "answers": (answers := [self._answers(case, output, row) for row, case in enumerate(cases)]),
            "suggestions": list(map(self._suggestion, cases, answers, choices))
            if suggest_title
            else [None] * len(cases),
            "charges": list(map(self._charges, cases)),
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
            evidence += [seen for answer in answers for seen in answer.evidence]
            reason = Doubt(int(doubt)) if doubt >= 0 else None
            results.append(
                {
                    "explanation": notice(case, reason) or texts[index * len(texts) // len(cases)].strip(),
                    "verdict": verdict.name.lower(),
                    "score": float(model_outputs["scores"][index]),
                    "claims": [claim for answer in answers for claim in answer.claims(case.title)],
                    "reason": None if reason is None else reason.name.lower(),
                    "suggested_title": model_outputs["suggestions"][index],
                    "language": case.languages,
                    "seen_before": [],
                    "comparison": None,
                    "aspect": ASPECTS[int(aspect_scores.argmax())] if verdict == Verdict.MISLEADING else None,
                    "aspect_scores": dict(zip(ASPECTS, aspect_scores.tolist(), strict=True)),
                    "evidence": [as_evidence(seen) for seen in dict.fromkeys(evidence)][:MAX_EVIDENCE],
                    "transcript": case.clip.transcript,
                    "description": case.clip.description,
                    "objects": model_outputs["objects"][index],
                    "warnings": warnings(case.clip, case.language),
                }
            )
            if isinstance(case, TracedCase):
                results[-1] = retold(results[-1], case, model_outputs["charges"][index], MAX_EVIDENCE)
        return results

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        self.processor.save_pretrained(save_directory)
        self.model.save_pretrained(save_directory, **kwargs)

    def _answers(self, case: Case, output: Any, row: int) -> list[Answer]:
        """`output` has the fields of a `Reading`, and the claims' `findings`."""

        def outcome(prefix: str, place: int) -> Outcome:
            shares = dict(zip(case.passages, output[f"{prefix}passage_scores"][row, place].tolist(), strict=False))
            return Outcome.of(int(output[f"{prefix}findings"][row, place]), shares)

        def marked(name: str, place: int) -> set[Word]:
            return set(compress(case.questions[place].claim.words, output[name][row, place].tolist()))

        return [
            Answer(
                question,
                outcome("", place),
                outcome("rest_", place),
                marked("in_rest", place),
                marked("wrong", place),
                self.model.config.heard_above,
            )
            for place, question in enumerate(case.questions if self.model.config.use_verdict else ())
        ]

    def _suggestion(self, case: Case, answers: list[Answer], choice: Choice) -> str | None:
        if not answers or choice.point not in (Point.CONTRADICTED, Point.MISSING) or self.model.config.use_reader:
            return None
        claim, words = choice.runs.get(Part.WRONG, (0, range(0)))
        wrong = case.questions[claim].claim.words[words.start : words.stop]
        return suggest(case, answers, wrong, choice.correction, self._opinion, str(self.device))

    def _charges(self, case: Case) -> list[Charge]:
        return find_charges(case, self._opinion) if isinstance(case, TracedCase) else []

    def _opinion(self, title: str, clip: Clip) -> Opinion:
        """The judge's alone, with no explanation."""
        case = self.processor.examine(title, clip)
        reading = self.model.read(**self.ensure_tensor_on_device(**self._encode([case])["inputs"]))
        judged, answers = reading.judgement, self._answers(case, vars(reading.judgement) | vars(reading), 0)
        verdict, fault = Verdict(int(judged.verdicts[0])), Reason(int(judged.faults[0]))
        config = self.model.config.judging(case.is_multilingual)
        return Opinion(float(judged.scores[0]), verdict, fault, answers, config.misleading_above, config.doubted_above)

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
