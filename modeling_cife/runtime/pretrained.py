"""The pretrained models that CIFE builds on, downloaded on first use and loaded once per process.

A model is named as `repository`, `repository@revision` or a local folder.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from httpx2 import HTTPError
from huggingface_hub import get_cached_repo_tree, snapshot_download
from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError
from tokenizers.pre_tokenizers import Metaspace
from transformers import AutoTokenizer, PreTrainedTokenizerBase
from transformers.utils import logging

from ..core.errors import ModelError
from .converted import converted
from .hardware import fastest_dtype
from .kernels import in_8_bits, linear_form, shrink, use_onednn

BART = "facebook/bart-base@aadd2ab0ae0c8268c7c9693540e9904811f36177"
DETR = "facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
WHISPER = "openai/whisper-base@e37978b90ca9030d5170a5c07aadb050351a65bb"
WHISPER_SMALL = "openai/whisper-small@973afd24965f72e36ca33b3055d56a652f456b4d"
SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct@9cda5c165b28c68a52e9bb542d2b89f0f6963709"
SIGLIP = "google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
RESNET = "timm/resnet50.a1_in1k@767268603ca0cb0bfe326fa87277f19c419566ef"
MINILM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
DEBERTA = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli@b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"
MULTILINGUAL_MINILM = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
XLM_ROBERTA = "joeddav/xlm-roberta-large-xnli@b227ee8435ceadfa86dc1368a34254e2838bf242"
NAME_FINDER = "dslim/bert-base-NER@d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"

COMMIT = re.compile("[0-9a-f]{40}")
HUB_OPTIONS = ("cache_dir", "local_files_only", "proxies", "token")
PLACE_OPTIONS = (*HUB_OPTIONS, "force_download", "revision", "subfolder")
SMALL_FILES, WEIGHT_FILES = ("*.json", "*.txt", "*.model", "*.jinja"), "model*.safetensors"
NOT_FETCHED = "this model is not in the cache, or not whole, and could not be downloaded; connect to the Hub once"

_hub_options: dict[str, dict[str, Any]] = {}


def fetch_with(names: Iterable[str], options: Mapping[str, Any]) -> None:
    """Models load long after the checkpoint that names them, and are then fetched with the options that it was."""
    for name in names:
        _hub_options[name] = {option: options[option] for option in HUB_OPTIONS if options.get(option)}


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back the library's remarks on third-party checkpoints, which no user can act on. Downloads still show."""
    level = logging.get_verbosity()
    logging.set_verbosity(max(level, logging.ERROR))
    hook = logging.set_tqdm_hook(lambda _, args, kwargs: logging.EmptyTqdm(*args, **kwargs))
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(level)


@quiet()
def fetch(auto_class: Any, name: str, **kwargs: Any) -> Any:
    """Call `auto_class.from_pretrained` on a name that may carry a revision.

    A commit is read from the cache's folder, once the Hub library has seen that it is whole. `from_pretrained` would
    ask the Hub about files that no repository has, and with no network it would keep trying for minutes.
    """
    repository, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    is_model = "Model" in auto_class.__name__
    # On a GPU, `transformers` would download and run code for its layers, and fail with no network.
    options = _hub_options.get(name, {}) | ({"use_kernels": False} if is_model else {}) | kwargs
    if not COMMIT.fullmatch(revision):
        return _whole(auto_class.from_pretrained(repository, revision=revision or "main", **options), name)
    wanted = [*SMALL_FILES, *[WEIGHT_FILES] * is_model]
    place = {option: options[option] for option in HUB_OPTIONS if option in options and option != "proxies"}
    try:
        folder = _snapshot(repository, revision, wanted, place)
    except (LocalEntryNotFoundError, HTTPError) as error:
        raise ModelError(f"{repository}: {NOT_FETCHED} ({type(error).__name__})") from error
    try:
        loaded = auto_class.from_pretrained(folder, **options)
    except (OSError, ValueError) as error:
        raise ModelError(f"{repository}: it cannot be loaded ({str(error).splitlines()[0]})") from error
    loaded.name_or_path = repository
    return _whole(loaded, repository)


def _snapshot(repository: str, revision: str, wanted: list[str], place: dict[str, Any]) -> str:
    """With nothing to download, it shows no progress bar. Only a commit's listing tells that a folder is whole."""
    options: Any = {"revision": revision, "allow_patterns": wanted, "ignore_patterns": "*/*"} | place
    with suppress(CachedRepoTreeNotFoundError, LocalEntryNotFoundError):
        get_cached_repo_tree(repository, revision=revision, cache_dir=place.get("cache_dir"))
        return str(snapshot_download(repository, **options | {"local_files_only": True}))
    return str(snapshot_download(repository, **options))


def _whole(loaded: Any, name: str) -> Any:
    """Without its files, a tokenizer loads all the same, and knows only its special tokens."""
    tokenizer = getattr(loaded, "tokenizer", loaded)
    if isinstance(tokenizer, PreTrainedTokenizerBase) and len(tokenizer) <= 2 * len(tokenizer.get_added_vocab()):
        raise ModelError(f"{name}: {NOT_FETCHED} (its tokenizer has no vocabulary)")
    return loaded


@cache
def load_model(
    auto_class: Any, name: str, device: str, dtype: torch.dtype | None = None, may_round: bool = False
) -> Any:
    """A frozen model, shared by everything in the process. With no `dtype`, it takes the device's fastest form.

    The models of pictures `may_round` their inputs. The judge and the recogniser would gain little, and lose accuracy.
    """
    is_shrunk = dtype is None and torch.device(device).type == "cpu"
    model = fetch(auto_class, name, dtype="auto" if is_shrunk else dtype or fastest_dtype(device), use_safetensors=True)
    model = model.requires_grad_(False).to(device)
    for layer in model.modules():
        if isinstance(layer, torch.nn.MultiheadAttention):
            layer.requires_grad_(True)  # frozen, it has its weights copied for every token of a batch
    if not is_shrunk:
        use_onednn(model)
        return model
    form = linear_form(dtype := fastest_dtype(device), may_round)
    convert, is_pinned = partial(in_8_bits, model, form), COMMIT.fullmatch(name.partition("@")[2])
    weights = converted(f"{auto_class.__name__} {name} {form.__name__}", convert) if is_pinned else convert()
    return quiet()(shrink)(model, dtype, form, weights)


@cache
def load_preprocessor(name: str, auto_class: Any = AutoTokenizer) -> Any:
    return fetch(auto_class, name)


@cache
def load_tokenizer(name: str) -> Any:
    """A base model's. A post is tokenized piece by piece, and SentencePiece would start each with a space."""
    tokenizer = fetch(AutoTokenizer, name)
    if "▁" in tokenizer.get_vocab():
        tokenizer.backend_tokenizer.normalizer = None
        tokenizer.backend_tokenizer.pre_tokenizer = Metaspace(prepend_scheme="never", split=False)
    return tokenizer
