"""From posts to the model's inputs: perceive the clip, compare it with the title, encode both."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor
from transformers import BatchFeature, ProcessorMixin

from . import pretrained
from .encoding import MAX_TOKENS, POST_INPUTS, collate, encode_case, encode_explanation
from .errors import InputError
from .evidence.case import Case, plain
from .evidence.comparison import MAX_EVIDENCE, Comparer
from .evidence.similarity import Meanings
from .formats import FORMAT_VERSION, check_format
from .perception.observations import Clip
from .perception.perceiver import Perceiver
from .posts import Post
from .vocabulary import Categories, keywords

MIN_SUMMARY_WORDS = 45
MIN_SUMMARY_SHARE = 0.22


class CifeProcessor(ProcessorMixin):
    """It holds names and settings only. Each model loads when a post first needs it.

    Args:
        base_model: Whose tokenizer to use.
        sentence_encoder: The model behind every similarity of text.
        perception: Fields of `Perceiver` to change.
        comparison: Fields of `Comparer` to change.
        categories: The keywords of each category of the object dictionary.
        num_objects: K, the visual semantic words of a post.
        max_tokens: Changes to how much of the `title`, `footage`, `speech` and `screen` the encoder reads.
        use_evidence: Whether the title is compared with the clip, and the strongest finding put in the input.
        familiar_kinds: The kinds of post, as `kind` names them, that the labelled training rows had.
        summary_words: The words that are common in those rows' descriptions and foreign to plain captions.
    """

    # These describe the machine, so they are not saved.
    device = "cpu"
    cache: str | None = None

    def __init__(
        self,
        base_model: str = pretrained.BART,
        sentence_encoder: str = pretrained.MINILM,
        perception: dict[str, Any] | None = None,
        comparison: dict[str, Any] | None = None,
        categories: Categories | None = None,
        num_objects: int = 8,
        max_tokens: dict[str, int] | None = None,
        use_evidence: bool = True,
        familiar_kinds: Sequence[str] = (),
        summary_words: Sequence[str] = (),
        format_version: int = FORMAT_VERSION,
    ) -> None:
        check_format(format_version, "The processor")
        self.base_model, self.sentence_encoder = base_model, sentence_encoder
        self.perception, self.comparison = perception or {}, comparison or {}
        # Saving sorts the keys, so a category's index is its place in sorted order.
        self.categories = dict(sorted((categories or {}).items()))
        self.num_objects, self.format_version = num_objects, format_version
        self.max_tokens, self.use_evidence = MAX_TOKENS | (max_tokens or {}), use_evidence
        self.familiar_kinds, self.summary_words = list(familiar_kinds), list(summary_words)
        super().__init__()

    @property
    def tokenizer(self) -> Any:
        return pretrained.load_preprocessor(self.base_model)

    @property
    def model_input_names(self) -> list[str]:
        return list(POST_INPUTS)

    @property
    def perceiver(self) -> Perceiver:
        return Perceiver(**self.perception, device=self.device, cache=self.cache)

    @property
    def comparer(self) -> Comparer:
        return Comparer(**self.comparison, image_encoder=self.perceiver.image_encoder, device=self.device)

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
        """Encode one post, or lists of equal length. `text` is the title. A batch is always padded, on the right."""
        titles = _as_list(text)
        columns = [
            [None] * len(titles) if given is None else _as_list(given) for given in (videos, transcript, description)
        ]
        targets = [] if text_target is None else [_as_list(text_target)]
        if not titles or any(len(column) != len(titles) for column in columns + targets):
            raise InputError("text, videos, transcript, description and text_target need one entry for each post")
        posts = [Post(*values) for values in zip(titles, *columns, strict=True)]
        cases = [self.examine(post.title, self.observe(post)) for post in posts]
        rows = [self.encode(*row) for row in zip(cases, *targets, strict=True)]
        return BatchFeature(self.collate(rows), tensor_type=return_tensors)

    def observe(self, post: Post) -> Clip:
        """What the post's video shows and says. Supplied text takes the place of perception."""
        given = Clip.from_text(plain(post.transcript or ""), plain(post.description or ""))
        if not post.video:
            return given
        unread = [] if self.use_evidence else ["shots", *(name for name, size in self.max_tokens.items() if not size)]
        supplied = ["speech"] * (post.transcript is not None) + ["footage"] * bool(given.footage)
        seen = self.perceiver(post.video, skip=unread + supplied)
        return replace(seen, speech=given.speech or seen.speech, footage=given.footage or seen.footage)

    def examine(self, title: str, clip: Clip, labelled: bool = False) -> Case:
        """Find the evidence for a title in a clip that was observed.

        A `labelled` training row is familiar by definition, and its verdict is known, so it is not compared.
        """
        title, familiar = plain(title), labelled or self.kind(clip) in self.familiar_kinds
        if not self.use_evidence:
            return Case(title, clip, familiar=familiar)
        meanings = Meanings.embed(title, clip, self.sentence_encoder, self.device)
        case = Case(title, clip) if labelled else self.comparer(title, clip, meanings, find_evidence=not familiar)
        if familiar and case.abstain is None:
            # The reader decides these, so the comparison's reasons would not be the verdict's.
            case = replace(case, familiar=True, evidence=meanings.ranked(clip.observations)[:MAX_EVIDENCE])
        return replace(case, similarities=meanings.between_parts(clip))

    def kind(self, clip: Clip) -> str:
        """How the footage is known: `unseen`, by `captions`, by a `summary` worded like training's, or by a `note`."""
        if not clip.footage:
            return "unseen"
        if clip.footage[0].start is not None:
            return "captions"
        words = keywords(clip.description)
        in_style = len(set(words) & set(self.summary_words)) > MIN_SUMMARY_SHARE * len(words)
        return "summary" if in_style and len(clip.description.split()) >= MIN_SUMMARY_WORDS else "note"

    def encode(self, case: Case, explanation: str | None = None) -> dict[str, Tensor]:
        category_of = {word: index for index, words in enumerate(self.categories.values()) for word in words}
        row = encode_case(case, self.tokenizer, category_of, self.num_objects, self.max_tokens)
        return row if explanation is None else row | {"labels": encode_explanation(explanation, self.tokenizer)}

    def collate(self, rows: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
        return collate(rows, self.tokenizer.pad_token_id)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
