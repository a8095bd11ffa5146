"""From posts to the model's inputs: perceive the clip, lay the title's claims beside it, encode both."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import BatchFeature, ProcessorMixin
from transformers.utils import PROCESSOR_NAME, SAFE_WEIGHTS_NAME, cached_file

from . import pretrained
from .encoding.claims import encode_claims
from .encoding.posts import MAX_TOKENS, POST_INPUTS, Row, collate, encode_case, encode_explanation
from .errors import InputError
from .evidence.case import Case
from .evidence.claims import find_claims
from .evidence.examiner import Examiner
from .evidence.losses import HEARD_INSTEAD, is_unheard
from .formats import CHECKPOINT_VERSION, check_format
from .hub.sharing import AUTO_MAP, Shareable, saved
from .inputs.videos import local_video
from .labels import Doubt
from .model.migration import RETIRED_SETTINGS
from .perception.observations import Clip
from .perception.perceiver import Perceiver
from .perception.store import RECENT_FOLDER
from .posts import Post
from .prompts import Prompter
from .vocabulary import Categories


class CifeProcessor(Shareable, ProcessorMixin):
    """It holds names and settings only. Each model loads when a post first needs it.

    Args:
        base_model: Whose tokenizer to use.
        sentence_encoder: The model behind every similarity of text.
        perception: Fields of `Perceiver` to change.
        evidence: Fields of `Examiner` to change.
        categories: The keywords of each category of the object dictionary.
        num_objects: K, the visual semantic words of a post.
        max_tokens: Changes to how much of the `title`, `footage`, `speech` and `screen` the encoder reads.
        use_evidence: Whether the title's claims are put to the judge, and its evidence put in the input.
        judge_model: Whose tokenizer to use for the judge.
        vision_language: Whether posts go in `base_model`'s chat template, behind `perception["max_pictures"]` frames.
        image_options: Changes to that model's image processor, which set what a frame costs.
    """

    # These describe the machine, so they are not saved.
    device = "cpu"
    cache: str | None = RECENT_FOLDER

    def __init__(
        self,
        base_model: str = pretrained.BART,
        sentence_encoder: str = pretrained.MINILM,
        perception: dict[str, Any] | None = None,
        evidence: dict[str, Any] | None = None,
        categories: Categories | None = None,
        num_objects: int = 8,
        max_tokens: dict[str, int] | None = None,
        use_evidence: bool = True,
        judge_model: str = pretrained.DEBERTA,
        format_version: int = CHECKPOINT_VERSION,
        vision_language: bool = False,
        image_options: dict[str, Any] | None = None,
    ) -> None:
        check_format(format_version, CHECKPOINT_VERSION, "The processor")
        self.base_model, self.sentence_encoder = base_model, sentence_encoder
        self.perception, self.evidence = perception or {}, evidence or {}
        # Saving sorts the keys, so a category's index is its place in sorted order.
        self.categories = dict(sorted((categories or {}).items()))
        self.num_objects, self.judge_model, self.format_version = num_objects, judge_model, CHECKPOINT_VERSION
        self.max_tokens, self.use_evidence = MAX_TOKENS | (max_tokens or {}), use_evidence
        self.vision_language, self.image_options = vision_language, image_options or {}
        super().__init__()

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], **kwargs: Any) -> Any:  # type: ignore[override]
        # Where the file is missing, the library gives the default settings, which belong to no trained model.
        if not Path(name).is_dir() or Path(name, SAFE_WEIGHTS_NAME).exists():
            place = (*pretrained.HUB_OPTIONS, "revision", "subfolder")
            cached_file(name, PROCESSOR_NAME, **{option: kwargs[option] for option in place if option in kwargs})
        processor = super().from_pretrained(name, **kwargs)
        parts = [vars(processor), vars(processor.perceiver)]
        pretrained.fetch_with((value for part in parts for value in part.values() if isinstance(value, str)), kwargs)
        return processor

    @classmethod
    def from_args_and_dict(cls, args: Any, processor_dict: dict[str, Any], **kwargs: Any) -> Any:
        current = {name: value for name, value in processor_dict.items() if name not in RETIRED_SETTINGS}
        return super().from_args_and_dict(args, current, **kwargs)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> Any:  # type: ignore[override]
        self.auto_map = AUTO_MAP
        files = super().save_pretrained(save_directory)
        saved(save_directory, kwargs)
        return files

    @property
    def tokenizer(self) -> Any:
        return pretrained.load_tokenizer(self.base_model)

    @property
    def judge_tokenizer(self) -> Any:
        return pretrained.load_preprocessor(self.judge_model)

    @property
    def model_input_names(self) -> list[str]:
        return list(POST_INPUTS)

    @property
    def perceiver(self) -> Perceiver:
        return Perceiver(**self.perception, device=self.device, cache=self.cache)

    @property
    def examiner(self) -> Examiner:
        models: Any = {name: getattr(self.perceiver, name) for name in ("image_encoder", "captioner")}
        models["sentence_encoder"] = self.sentence_encoder
        return Examiner(**self.evidence | models, device=self.device)

    def __call__(  # type: ignore[override]
        self,
        text: str | Sequence[str],
        videos: Any = None,
        transcript: str | Sequence[str | None] | None = None,
        description: str | Sequence[str | None] | None = None,
        text_target: str | Sequence[str] | None = None,
        return_tensors: str | None = "pt",
        padding: bool | str = True,
    ) -> BatchFeature:
        """Encode one post, or lists of equal length. `text` is the title. A batch is always padded."""
        titles = _as_list(text)
        columns = [
            [None] * len(titles) if given is None else _as_list(given) for given in (videos, transcript, description)
        ]
        targets = [] if text_target is None else [_as_list(text_target)]
        if not titles or any(len(column) != len(titles) for column in columns + targets):
            raise InputError("text, videos, transcript, description and text_target need one entry for each post")
        names = [field.name for field in fields(Post)]
        posts = [Post.from_mapping(dict(zip(names, row, strict=True))) for row in zip(titles, *columns, strict=True)]
        cases = [self.examine(post.title, self.observe(post)) for post in posts]
        rows = [self.encode(*row) for row in zip(cases, *targets, strict=True)]
        return BatchFeature(self.collate(rows), tensor_type=return_tensors)

    def observe(self, post: Post, progress: Callable[[str], object] | None = None, with_pictures: bool = False) -> Clip:
        """What the post's video shows and says. An English transcript replaces the speech; a description adds.

        `progress` is told each sense as it is begun. `with_pictures` keeps the key frames, for a report.
        """
        given, perceiver = post.supplied(), self.perceiver
        if not post.has_video:
            return given
        if with_pictures and not self.vision_language:
            perceiver = replace(perceiver, max_pictures=perceiver.max_key_frames)
        unread = [] if self.use_evidence else ["shots", *(name for name, size in self.max_tokens.items() if not size)]
        is_transcribed = bool(given.speech) and not is_unheard(given)
        with local_video(post.video) as video:
            seen = perceiver(video.path, unread + ["speech"] * is_transcribed, progress)
        notes = given.warnings + [HEARD_INSTEAD] * bool(given.speech and seen.speech)
        return replace(seen, speech=seen.speech or given.speech, footage=given.footage + seen.footage, warnings=notes)

    def examine(self, title: str, clip: Clip, labelled: bool = False) -> Case:
        """Lay a title's claims beside the passages of a clip that was observed.

        A `labelled` training row has a known verdict, so nothing is put to the judge. Its evidence is what is closest.
        """
        if not self.use_evidence:
            return Case(title, clip, annotated=labelled, abstain=Doubt.NOT_FOUND)
        if not labelled:
            return self.examiner(title, clip)
        usable, meanings = self.examiner.admit(title, find_claims(title), clip)
        evidence = meanings.ranked(usable.observations)
        return Case(title, clip, evidence, similarities=meanings.between_parts(usable), annotated=True)

    def encode(self, case: Case, explanation: str | None = None) -> Row:
        category_of = {word: index for index, words in enumerate(self.categories.values()) for word in words}
        row = encode_case(case, self.tokenizer, category_of, self.num_objects, self.max_tokens, self.vision_language)
        row |= encode_claims(case, self.judge_tokenizer if case.questions else None, len(row["region_features"]))
        if self.vision_language:
            row["pictures"] = case.clip.pictures
        if explanation is None:
            return row
        if self.vision_language:
            return row | {"labels": Prompter(self.base_model, self.image_options).reply(explanation)}
        return row | {"labels": encode_explanation(explanation, self.tokenizer)}

    def collate(self, rows: Sequence[Row]) -> dict[str, Tensor]:
        if self.vision_language:
            return Prompter(self.base_model, self.image_options).collate(rows)
        return collate(rows, self.tokenizer.pad_token_id)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
