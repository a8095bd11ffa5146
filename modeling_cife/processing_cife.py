"""From posts to the model's inputs: perceive the clip, lay the title's claims beside it, encode both."""

import os
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import fields, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import BatchFeature, ProcessorMixin
from transformers.utils import PROCESSOR_NAME, SAFE_WEIGHTS_NAME, cached_file

from .configuration_cife import CifeConfig
from .core.errors import InputError
from .core.formats import CHECKPOINT_VERSION, check_format
from .core.labels import ASPECTS, IGNORE, Doubt
from .core.languages import language_code
from .encoding.claims import encode_claims
from .encoding.padding import PICTURE_INPUTS, as_row, pad, pad_with
from .encoding.posts import MAX_TOKENS, POST_INPUTS, Row, encode_case, encode_explanation, truncated
from .encoding.prompts import Prompter
from .evidence.case import Case
from .evidence.claims import find_claims
from .evidence.examiner import Examiner
from .evidence.losses import HEARD_INSTEAD, is_unheard
from .evidence.vocabulary import Categories
from .hub.sharing import AUTO_MAP, Shareable, saved
from .model.migration import RETIRED_SETTINGS
from .perception.observations import Clip
from .perception.perceiver import Perceiver
from .perception.store import RECENT_FOLDER
from .posts import Post
from .posts.videos import local_video
from .runtime import pretrained

HONEST = "honest"
COLUMNS = {
    "text": "title",
    "videos": "video",
    "transcript": "transcript",
    "description": "description",
    "text_target": "annotation",
}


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
        judge_model: Whose tokenizer to use for the judge, and `multilingual_judge_model` for that of other languages.
        vision_language: Whether posts go in `base_model`'s chat template, behind `perception["max_pictures"]` frames.
        image_options: Changes to that model's image processor, which set what a frame costs.
    """

    # These describe the machine, so they are not saved.
    device, padding_side = "cpu", "right"  # of the labels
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
        multilingual_judge_model: str = pretrained.XLM_ROBERTA,
    ) -> None:
        check_format(format_version, CHECKPOINT_VERSION, "The processor")
        self.base_model, self.sentence_encoder = base_model, sentence_encoder
        self.perception, self.evidence = perception or {}, evidence or {}
        # Saving sorts the keys, so a category's index is its place in sorted order.
        self.categories = dict(sorted((categories or {}).items()))
        self.num_objects, self.judge_model, self.format_version = num_objects, judge_model, CHECKPOINT_VERSION
        self.max_tokens, self.use_evidence = MAX_TOKENS | (max_tokens or {}), use_evidence
        self.vision_language, self.image_options = vision_language, image_options or {}
        self.multilingual_judge_model = multilingual_judge_model
        super().__init__()

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], **kwargs: Any) -> Any:  # type: ignore[override]
        # Where the file is missing, the library gives the default settings, which belong to no trained model.
        if not Path(name).is_dir() or Path(name, SAFE_WEIGHTS_NAME).exists():
            place = pretrained.PLACE_OPTIONS
            cached_file(name, PROCESSOR_NAME, **{option: kwargs[option] for option in place if option in kwargs})
        processor = super().from_pretrained(name, **kwargs)
        parts = [vars(processor), vars(processor.perceiver), vars(processor.examiner)]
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
        """The base model's. Its `pad`, which the collators of `transformers` call, knows the other inputs too."""
        tokenizer = pretrained.load_tokenizer(self.base_model)
        tokenizer.pad = partial(pad_with, tokenizer, "left" if self.vision_language else "right")
        tokenizer.padding_side = self.padding_side
        return tokenizer

    def follow_judges(self, config: CifeConfig) -> None:
        self.judge_model = config.judge_model
        self.multilingual_judge_model = (config.multilingual or {}).get("judge_model", self.multilingual_judge_model)

    def judge_tokenizer(self, is_multilingual: bool = False) -> Any:
        return pretrained.load_preprocessor(self.multilingual_judge_model if is_multilingual else self.judge_model)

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
        text: str | Sequence[str] | Mapping[str, Any],
        videos: Any = None,
        transcript: str | Sequence[str | None] | None = None,
        description: str | Sequence[str | None] | None = None,
        text_target: str | Sequence[str | None] | None = None,
        aspect: str | Sequence[str | None] | None = None,
        return_tensors: str | None = None,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
    ) -> BatchFeature:
        """Encode one post, or lists of equal length. `text` is the title, or else a row or a batch of a data set.

        Args:
            text_target: The explanation to learn.
            aspect: The label to learn: `CD`, `ST`, `SV` or `CA`, or `honest`.
            return_tensors: Tensors are always padded. Otherwise posts come as lists, which `pad` makes a batch of.
            truncation: Each part of a post is always cut to `max_tokens`. With this, all is cut to `max_length` too.
        """
        if isinstance(text, Mapping):
            encoded = self(**_from_columns(text), truncation=truncation, max_length=max_length)
            # Collators take a column called "label" for the labels, and FakeVE has one of its own.
            return BatchFeature(
                dict(encoded) | ({"label": encoded["labels"]} if "label" in text and "labels" in encoded else {})
            )
        titles, given = _as_list(text), (videos, transcript, description, text_target, aspect)
        columns = [[None] * len(titles) if column is None else _as_list(column) for column in given]
        if not titles or any(len(column) != len(titles) for column in columns):
            raise InputError(
                "text, videos, transcript, description, text_target and aspect need one entry for each post"
            )
        rows, names = [], [field.name for field in fields(Post)]
        for *parts, target, label in zip(titles, *columns, strict=True):
            post = Post.from_mapping(dict(zip(names, parts, strict=False)))
            case = replace(self.examine(post.title, self.observe(post)), annotated=aspect is not None)
            row = self.encode(case, target or None) | ({} if aspect is None else {"classes": _class_of(label)})
            if not target and (text_target is not None or aspect is not None):
                row["labels"] = torch.tensor([IGNORE])
            rows.append(truncated(row, max_length) if truncation and max_length else row)
        if return_tensors is None:
            lists = [as_row(self.collate([row])) for row in rows]
            if padding not in (False, "do_not_pad"):
                padded = self.pad(lists, padding=padding, max_length=max_length)
                lists = [
                    row | {n: v[place].tolist() for n, v in padded.items() if n not in PICTURE_INPUTS}
                    for place, row in enumerate(lists)
                ]
            names = list(dict.fromkeys(name for row in lists for name in row))
            return BatchFeature(
                {n: [row.get(n) for row in lists] for n in names} if isinstance(text, list | tuple) else lists[0]
            )
        if padding == "max_length":
            return self.pad([self.collate([row]) for row in rows], padding=padding, max_length=max_length)
        return BatchFeature(self.collate(rows), tensor_type=return_tensors)

    def pad(self, features: Sequence[Mapping[str, Any]], **options: Any) -> BatchFeature:
        """A batch of posts that were encoded one by one. It takes the options that a collator gives a tokenizer."""
        return self.tokenizer.pad(features, **options)

    def observe(self, post: Post, progress: Callable[[str], object] | None = None, with_pictures: bool = False) -> Clip:
        """What the post's video shows and says. A transcript replaces the speech; a description adds.

        `progress` is told each sense as it is begun. `with_pictures` keeps the key frames, for a report.
        """
        given, perceiver = post.supplied(), self.perceiver
        if not post.has_video:
            return given
        perceiver = replace(perceiver, language=language_code(post.language) or perceiver.language)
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
        is_multilingual = not all(seen.in_english for seen in clip.speech + clip.footage)
        usable, meanings = self.examiner.admit(title, find_claims(title), clip, is_multilingual)
        evidence = meanings.ranked(usable.observations)
        return Case(title, clip, evidence, similarities=meanings.between_parts(usable), annotated=True)

    def encode(self, case: Case, explanation: str | None = None) -> Row:
        category_of = {word: index for index, words in enumerate(self.categories.values()) for word in words}
        is_foreign = not (case.is_english or case.annotated or explanation)
        row = encode_case(
            case, self.tokenizer, category_of, self.num_objects, self.max_tokens, self.vision_language, is_foreign
        )
        tokenizer = self.judge_tokenizer(case.is_multilingual) if case.questions else None
        row |= encode_claims(case, tokenizer, len(row["region_features"]))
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
        return pad(rows, self.tokenizer.pad_token_id, "right")


class CifeTokenizer:
    """What `AutoTokenizer` calls for a checkpoint, which keeps no copy of its base model's tokenizer."""

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], **kwargs: Any) -> Any:
        place = {option: kwargs.pop(option) for option in pretrained.PLACE_OPTIONS if option in kwargs}
        tokenizer = deepcopy(CifeProcessor.from_pretrained(name, **place).tokenizer)
        for option in kwargs.keys() & {"padding_side", "truncation_side", "model_max_length"}:
            setattr(tokenizer, option, kwargs[option])
        return tokenizer


def _from_columns(row: Mapping[str, Any]) -> dict[str, Any]:
    """As `load_fakeve` names them. Corpora's notes on honest posts often accuse them all the same, and are left out."""
    if "title" not in row:
        raise InputError("a data set needs the column title")
    given = {name: row.get(column) for name, column in COLUMNS.items()}
    if "aspect" not in row:
        return given
    aspects = [aspect or HONEST for aspect in _as_list(row["aspect"])]
    targets = [
        target if aspect != HONEST else None for aspect, target in zip_longest(aspects, _as_list(given["text_target"]))
    ]
    return given | {"aspect": aspects, "text_target": targets}


def _class_of(aspect: str | None) -> Tensor:
    if aspect not in (None, HONEST, *ASPECTS):
        raise InputError(f"the aspect {aspect!r} is not one of {', '.join(ASPECTS)} and {HONEST}")
    return torch.tensor(1 + ASPECTS.index(aspect) if aspect in ASPECTS else 0)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
