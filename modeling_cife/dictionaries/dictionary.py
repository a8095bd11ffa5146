"""The object dictionary Z with its predictor, and the aspect dictionary C: built, expanded and stored together."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..configuration_cife import CifeConfig
from ..core.errors import InputError
from ..core.formats import DICTIONARY_VERSION, check_format
from ..core.labels import ASPECT_NAMES
from ..evidence.vocabulary import Categories, cluster_keywords, count_keywords, keywords, nearest_categories
from ..model.checkpoints import STARTER, read_weights
from ..model.ivod import Ivod
from ..perception.embeddings import embed_sentences
from ..perception.objects import load_detector
from ..perception.observations import Clip
from ..processing_cife import CifeProcessor
from .boxes import LabelledRegions, fit_predictor, label_regions
from .notes import Note

FILE_NAME = "dictionary.safetensors"
# The part of a model's config that Z and the predictor were built under.
SETTINGS = ("detector", "object_labels", "region_size", "num_categories", "category_prior", "confounder_scale")
TEXT_FIELDS = ("settings", "encoder", "clusters", "joined", "entries", "sources")


@dataclass
class Dictionary:
    """
    Args:
        encoder: The sentence encoder behind the clusters and the rationales.
        clusters: The categories as they were clustered. Only these words attract others, so order never matters.
        joined: The index of the category that each later word joined.
        entries: The aspect of each row in C, by its id, in the order of `rationales`.
        sources: The rows' ids and the photos' hashes that were added, so that none counts twice.
    """

    settings: dict[str, Any]
    encoder: str
    clusters: Categories
    ivod: Ivod
    rationales: Tensor
    joined: dict[str, int] = field(default_factory=dict)
    entries: dict[str, str] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)

    @classmethod
    def build(
        cls,
        notes: Sequence[Note],
        clips: Sequence[Clip],
        config: CifeConfig,
        encoder: str,
        boxes: str | None = None,
        clusters: Categories | None = None,
        device: str = "cpu",
    ) -> Self:
        """Only `boxes` can train a predictor. Without them, the starter's categories and Z are expanded instead."""
        if not boxes:
            dictionary = cls._from_starter(config.detector, encoder)
            dictionary.add_rows(notes, clips)
            return dictionary
        detector = load_detector(config.detector, device)
        counts = count_keywords([note.keywords for note in notes])
        if not (clusters := clusters or cluster_keywords(counts, config.num_categories, encoder)):
            raise InputError("the training rows hold no keywords to cluster")
        regions = label_regions(boxes, detector)
        settings = {name: getattr(config, name) for name in SETTINGS}
        settings.update(object_labels=list(detector.labels), region_size=regions.features.shape[1])
        dictionary = cls(settings, encoder, clusters, _empty_ivod(settings), embed_sentences([], encoder))
        dictionary.ivod.class_categories.copy_(nearest_categories(detector.labels, clusters, encoder))
        dictionary.add_boxes(regions)
        dictionary.add_rows(notes, clips)
        fit_predictor(dictionary.ivod, regions, detector.classifier)
        return dictionary

    @classmethod
    def _from_starter(cls, detector: str, encoder: str) -> Self:
        starter: Any = CifeConfig.from_pretrained(STARTER)
        if detector.partition("@")[0] != starter.detector.partition("@")[0]:
            raise InputError(f"the starter's Z is for {starter.detector}; pass --boxes to build one for {detector}")
        settings = {name: getattr(starter, name) for name in SETTINGS} | {"detector": detector}
        ivod, weights = _empty_ivod(settings), read_weights(str(STARTER))
        ivod.load_state_dict({key: weights[f"ivod.{key}"] for key in ivod.state_dict()})
        clusters = CifeProcessor.from_pretrained(STARTER).categories
        return cls(settings, encoder, clusters, ivod, embed_sentences([], encoder))

    @property
    def categories(self) -> Categories:
        return {
            name: words + [word for word, category in self.joined.items() if category == index]
            for index, (name, words) in enumerate(self.clusters.items())
        }

    def add_boxes(self, regions: LabelledRegions) -> None:
        """Each region counts towards the category of its labelled class."""
        known = set(self.sources)
        new = torch.tensor([photo not in known for photo in regions.photos])
        self.ivod.add_regions(regions.features[new], self.ivod.class_categories[regions.classes[new]])
        self.sources += sorted(set(regions.photos) - known)

    def add_rows(self, notes: Sequence[Note], clips: Sequence[Clip]) -> None:
        """New keywords join their nearest category, and each region counts towards its caption's categories."""
        known = set(self.sources)
        new = [(note, clip) for note, clip in zip(notes, clips, strict=True) if note.row_id not in known]
        category_of = {word: index for index, words in enumerate(self.categories.values()) for word in words}
        common = count_keywords([note.keywords for note, _ in new])
        captioned = [word for _, clip in new if clip.regions for word in keywords(clip.description)]
        strangers = sorted({*common, *captioned} - category_of.keys())
        category_of |= zip(strangers, nearest_categories(strangers, self.clusters, self.encoder).tolist(), strict=True)
        self.joined |= {word: category_of[word] for word in strangers if word in common}
        for _, clip in new:
            for region in clip.regions:
                shown = [s.text for s in clip.footage if s.start is None or s.start <= region.time < (s.end or 0)]
                if categories := sorted({category_of[word] for word in keywords(" ".join(shown))}):
                    self.ivod.add_regions(region.feature.expand(len(categories), -1), torch.tensor(categories))

        fakes = [(note.row_id, note.aspect, note.rationale) for note, _ in new if note.aspect]
        texts = [f"{ASPECT_NAMES[aspect]}: {rationale}" for _, aspect, rationale in fakes]
        self.rationales = torch.cat([self.rationales, embed_sentences(texts, self.encoder)])
        self.entries |= {row_id: aspect for row_id, aspect, _ in fakes}
        self.sources += [note.row_id for note, _ in new]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """One file, replaced in one step, so that an interrupted expansion loses nothing."""
        metadata = {name: json.dumps(getattr(self, name)) for name in TEXT_FIELDS}
        Path(folder).mkdir(parents=True, exist_ok=True)
        partial = Path(folder, f"{FILE_NAME}.part")
        tensors = self.ivod.state_dict() | {"rationales": self.rationales}
        save_file(tensors, partial, metadata | {"format_version": str(DICTIONARY_VERSION)})
        partial.replace(Path(folder, FILE_NAME))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        path = Path(folder, FILE_NAME)
        try:
            with safe_open(path, "pt") as file:
                check_format(int(file.metadata()["format_version"]), DICTIONARY_VERSION, str(path))
                texts = {name: json.loads(file.metadata()[name]) for name in TEXT_FIELDS}
                ivod = _empty_ivod(texts["settings"])
                ivod.load_state_dict({key: file.get_tensor(key) for key in ivod.state_dict()})
                return cls(**texts, ivod=ivod, rationales=file.get_tensor("rationales").clone())
        except (OSError, SafetensorError, KeyError, TypeError) as error:
            raise InputError(f"{path}: cannot read it as a dictionary ({error})") from error


def _empty_ivod(settings: dict[str, Any]) -> Ivod:
    config = CifeConfig(**settings)
    return Ivod(config.region_size, len(config.object_labels), config.num_categories, config.confounder_weight)
