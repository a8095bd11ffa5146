"""The model that training starts from: the pretrained base, with both dictionaries filled."""

from typing import Any

import torch

from ..checkpoints import STARTER, read_weights
from ..configuration_cife import CifeConfig
from ..errors import InputError
from ..labels import ASPECT_NAMES, Verdict
from ..modeling_cife import TOKENS_PER_CATEGORY, CifeForExplanationGeneration
from ..perception.embeddings import embed_sentences
from ..perception.objects import load_detector
from ..processing_cife import CifeProcessor
from ..vocabulary import cluster_keywords, nearest_categories
from .dictionaries import fit_ivod, label_regions
from .examples import Example


def build_model(
    config: CifeConfig, processor: CifeProcessor, labelled: list[Example], boxes: str | None
) -> CifeForExplanationGeneration:
    """An untrained model with both dictionaries filled from the training rows. It sets the processor's categories."""
    encoder = processor.sentence_encoder
    fakes = [example for example in labelled if example.verdict == Verdict.MISLEADING]
    rationales = embed_sentences([f"{ASPECT_NAMES[fake.reason.name]}: {fake.explanation}" for fake in fakes], encoder)
    config.num_rationales, config.rationale_size = rationales.shape
    config.reader_judges = 0 < len(fakes) < len(labelled)
    model = _with_new_objects(config, processor, labelled, boxes) if boxes else _with_starter_objects(config, processor)
    model.ieam.rationales.copy_(rationales)
    model.ieam.aspects.copy_(torch.tensor([int(fake.reason) for fake in fakes]))
    for row, name in zip(model.category_tokens, processor.categories, strict=False):
        tokens = processor.tokenizer(f" {name}", add_special_tokens=False).input_ids[:TOKENS_PER_CATEGORY]
        row[: len(tokens)] = torch.tensor(tokens)
    return model


def _with_new_objects(
    config: CifeConfig, processor: CifeProcessor, labelled: list[Example], boxes: str
) -> CifeForExplanationGeneration:
    detector, encoder = load_detector(config.detector), processor.sentence_encoder
    regions = label_regions(boxes, detector)
    texts = [example.case.clip.description or example.case.title for example in labelled]
    processor.categories = dict(sorted(cluster_keywords(texts, config.num_categories, encoder).items()))
    config.object_labels, config.region_size = detector.labels, regions.features.shape[1]
    model = CifeForExplanationGeneration.from_base(config)
    fit_ivod(
        model.ivod, regions, nearest_categories(detector.labels, processor.categories, encoder), detector.classifier
    )
    return model


def _with_starter_objects(config: CifeConfig, processor: CifeProcessor) -> CifeForExplanationGeneration:
    starter: Any = CifeConfig.from_pretrained(STARTER)
    if config.detector.partition("@")[0] != starter.detector.partition("@")[0]:
        raise InputError(f"the starter's Z is for {starter.detector}; pass --boxes to build one for {config.detector}")
    for name in ("object_labels", "region_size", "num_categories", "category_prior", "confounder_scale"):
        setattr(config, name, getattr(starter, name))
    processor.categories = CifeProcessor.from_pretrained(STARTER).categories
    model = CifeForExplanationGeneration.from_base(config)
    model.load_state_dict({k: v for k, v in read_weights(str(STARTER)).items() if k.startswith("ivod.")}, strict=False)
    return model
