"""The judge: an entailment model that reads a claim beside its passages, through an adapter and four heads.

IVOD's words are among what it reads, and IEAM adjusts its states before the heads read them.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification
from transformers.utils import ModelOutput

from ..configuration_cife import CifeConfig
from ..core.labels import ASPECTS, IGNORE, Finding
from ..runtime.pretrained import load_model, load_preprocessor
from .ieam import Ieam
from .positions import keep_near_positions

DEBERTA = "deberta-v2"  # the other kind is XLM-RoBERTa
ATTENTION = ("attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj")
# Each finding starts as a mix of the entailment model's own logits, and an offset.
UNTRAINED = {
    Finding.SUPPORTED: ({"entailment": 1.0}, 0.0),
    Finding.OPEN: ({"entailment": 0.4, "neutral": 0.6}, -0.5),
    Finding.NOT_FOUND: ({"neutral": 1.0}, 0.0),
    Finding.CONTRADICTED: ({"contradiction": 1.0}, 0.0),
    Finding.UNRELATED: ({"neutral": 0.5, "contradiction": 0.5}, -1.5),
    Finding.NO_CLAIM: ({"neutral": 1.0}, -2.5),
}
WORDS_OF_A_FINDING = 6  # in the loss
CLAIMS_AT_ONCE = 8
IEAM_WIDTH, IEAM_HEADS = 32, 2


@dataclass
class JudgeOutput(ModelOutput):
    """Logits of each claim's `Finding`, of each word being wrong, of each passage being the one that decides, and of
    each token of the passages being what the video has instead of the wrong words.
    """

    loss: Tensor | None = None
    findings: Tensor = None  # type: ignore[assignment]  # (C, findings)
    words: Tensor = None  # type: ignore[assignment]  # (C, W), -inf where there is none
    passages: Tensor = None  # type: ignore[assignment]  # (C, P), likewise
    instead: Tensor = None  # type: ignore[assignment]  # (C, T), likewise


class Judge(nn.Module):
    """It holds only what is trained. The entailment model loads when it is first needed, like those of perception, in
    the device's fastest form and once for the process. On a CPU that is 8 bits, which `peft` cannot wrap.
    """

    def __init__(self, config: CifeConfig, is_multilingual: bool = False) -> None:
        super().__init__()
        own = config.judging(is_multilingual)
        self.entailer, hidden, inner = own.judge_model, own.judge_hidden_size, own.judge_intermediate_size
        shapes = dict.fromkeys((*ATTENTION, "attention.output.dense"), (hidden, hidden))
        shapes |= {"intermediate.dense": (hidden, inner), "output.dense": (inner, hidden)}
        self.adapter = nn.ModuleList(
            nn.ModuleDict({name.replace(".", "-"): Lora(*shape, own.judge_rank) for name, shape in shapes.items()})
            for _ in range(own.judge_layers)
        )
        # Its C is its own, one prototype for each aspect, so that it judges alike in any checkpoint.
        sizes = hidden, len(ASPECTS), config.rationale_size
        self.ieam = Ieam(*sizes, config.aspect_prior, IEAM_HEADS, config.ieam_dropout, width=IEAM_WIDTH)
        self.ieam.aspects.copy_(torch.arange(len(ASPECTS)))
        self.config = config
        self.finding_head, self.token_head = nn.Linear(2 * hidden, len(Finding)), nn.Linear(hidden, 2)
        self.instead_head = nn.Linear(hidden, 1)
        self.reset()

    def reset(self) -> None:
        """Forget all training, which leaves the entailment model as it was published."""
        for name, parameter in self.named_parameters():
            if "lora_A" in name:
                nn.init.kaiming_uniform_(parameter, a=5**0.5)
            else:
                nn.init.zeros_(parameter)
        self.ieam.reset()

    def forward(
        self,
        claim_ids: Tensor,
        claim_mask: Tensor,
        claim_parts: Tensor,
        objects: Tensor | None = None,
        allowed: Tensor | None = None,
        wrong: Tensor | None = None,
        deciding: Tensor | None = None,
        instead: Tensor | None = None,
        confounding: Tensor | float = 0.0,
    ) -> JudgeOutput:
        """
        Args:
            claim_ids: (C, T), passages and then a claim, padded on the right. A mask token stands for each object.
            claim_parts: For each token, `1 + i` in the claim's word `i`, `-1 - j` in passage `j`, and else 0.
            objects: (C, K, classes), what IVOD takes each of those objects for.
            allowed: (C, findings), those that count as right. Most real titles are only known not to be contradicted.
            wrong: (C, W), whether each word is wrong, or `IGNORE`.
            deciding: (C,), the passage that decides, or `IGNORE`.
            instead: (C, T), whether each token of the passages would correct the wrong words, or `IGNORE`.
            confounding: (C, findings), the logits that the row's objects and aspect alone account for, in the loss.
        """
        length = int(claim_mask.sum(1).max())
        ids, mask, parts = (tensor[:, :length] for tensor in (claim_ids, claim_mask, claim_parts))
        with torch.autocast(ids.device.type, enabled=False):
            states, published = self.encode(ids, mask, objects)  # F: (C, T, D)
            output = self.weigh(states.to(self.token_head.weight.dtype), parts, published)
        if allowed is None or wrong is None or deciding is None or instead is None:
            return output
        told = deciding != IGNORE
        losses = (
            finding_losses(output.findings + confounding, allowed).sum(),
            nn.functional.cross_entropy(output.passages[told], deciding[told], reduction="sum") / 3,
            _marking_loss(output.words, wrong),
            _marking_loss(output.instead, instead),
        )
        return replace(output, loss=torch.stack(losses).sum() / len(allowed))

    @torch.no_grad()
    def read(self, tokens: Sequence[Tensor], objects: Tensor) -> JudgeOutput:
        """Probabilities (B, C, ...) for posts' `CLAIM_TOKENS` (B, C, T). Each is read alone, so no batch changes it."""
        claim_ids, claim_mask, claim_parts = tokens
        posts, claims = claim_ids.shape[:2]
        sizes = len(Finding), max(1, int(claim_parts.max())), max(1, int(-claim_parts.min()))
        findings, words, passages = (torch.zeros(posts, claims, size, device=claim_ids.device) for size in sizes)
        instead = torch.zeros_like(claim_ids, dtype=torch.float32)
        was_training = self.training
        self.eval()
        for post, is_there in enumerate(claim_mask.any(-1)):
            for rows in filter(len, is_there.nonzero()[:, 0].split(CLAIMS_AT_ONCE)):
                read = self(*(tensor[post, rows] for tensor in tokens), objects[post].expand(len(rows), -1, -1))
                findings[post, rows] = read.findings.softmax(-1)
                words[post, rows, : read.words.shape[1]] = read.words.sigmoid()
                passages[post, rows, : read.passages.shape[1]] = read.passages.softmax(-1).nan_to_num()
                instead[post, rows, : read.instead.shape[1]] = read.instead.sigmoid()
        self.train(was_training)
        return JudgeOutput(None, findings, words, passages, instead)

    def encode(self, ids: Tensor, mask: Tensor, objects: Tensor | None) -> tuple[Tensor, Tensor]:
        """F, and the findings (C, findings) that the entailment model's own classifier reads from it."""
        base = load_model(AutoModelForSequenceClassification, self.entailer, str(ids.device))
        embeddings = base.get_input_embeddings()(ids)
        if objects is not None and (slots := ids == load_preprocessor(self.entailer).mask_token_id).any():
            rows, places = slots.nonzero(as_tuple=True)[0], slots.cumsum(1)[slots] - 1
            words = _embed_words(self.entailer, tuple(self.config.object_labels), str(ids.device))
            embeddings[slots] = objects[rows, places].to(words) @ words  # X_I
        encoder, is_deberta = self._adapted(base.base_model), base.config.model_type == DEBERTA
        if is_deberta:
            adapters = [None] * (base.config.num_hidden_layers - len(self.adapter)) + list(self.adapter)
            keep_near_positions(encoder.encoder, base.base_model.encoder, adapters, ids.shape[1])
        states = encoder(inputs_embeds=embeddings, attention_mask=mask)[0]
        logits = base.classifier(base.pooler(states) if is_deberta else states)
        return states, _as_findings(logits.float(), base.config)

    def weigh(self, states: Tensor, parts: Tensor, published: Tensor) -> JudgeOutput:
        """The heads, on `F + E_I`."""
        states, in_claim = states + self.ieam(states) if self.config.use_ieam else states, (parts > 0)[..., None]
        whole = torch.cat([states[:, 0], (states * in_claim).sum(1) / in_claim.sum(1).clamp(min=1)], dim=-1)
        of_words, of_passages = self.token_head(states).float().unbind(-1)
        findings = published + self.finding_head(whole).float()
        # The adapter is trained for the verdict, and not for corrections.
        instead = self.instead_head(states.detach()).float()[..., 0].masked_fill(parts >= 0, -torch.inf)
        return JudgeOutput(None, findings, _means(of_words, parts), _means(of_passages, -parts), instead)

    def _adapted(self, encoder: Any) -> Any:
        """A view of the shared encoder, with this adapter on its top layers. No weight is copied."""
        view = _view(encoder)
        for layer, loras in zip(view.encoder.layer[-len(self.adapter) :], self.adapter, strict=True):
            for name, lora in loras.items():  # type: ignore[operator]
                path = name.replace("-", ".").removesuffix("" if encoder.config.model_type == DEBERTA else "_proj")
                layer.set_submodule(path, _Adapted(layer.get_submodule(path), lora))
        return view


class Lora(nn.Module):
    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.lora_A, self.lora_B = nn.Linear(inputs, rank, bias=False), nn.Linear(rank, outputs, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        down, up = self.lora_A.weight.to(inputs.dtype), self.lora_B.weight.to(inputs.dtype)
        return nn.functional.linear(2 * nn.functional.linear(inputs, down), up)  # alpha is twice the rank


class _Adapted(nn.Module):
    def __init__(self, layer: nn.Module, lora: Lora) -> None:
        super().__init__()
        self.layer, self.lora = layer, lora

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layer(inputs) + self.lora(inputs)


def _view(module: nn.Module) -> Any:
    """A copy of the tree of modules that shares its leaves, and all that the modules hold."""
    view = copy(module)
    vars(view).update({name: copy(own) for name, own in vars(module).items() if isinstance(own, dict)})
    for name, child in module.named_children():
        if any(True for _ in child.children()):
            view.add_module(name, _view(child))
    return view


@cache
def _embed_words(entailer: str, words: tuple[str, ...], device: str) -> Tensor:
    """(words, D): the mean embedding of each one's tokens."""
    embed = load_model(AutoModelForSequenceClassification, entailer, device).get_input_embeddings()
    tokens = load_preprocessor(entailer)(list(words), add_special_tokens=False).input_ids
    return torch.stack([embed(torch.tensor(ids, device=device)).mean(0) for ids in tokens])


def _as_findings(logits: Tensor, config: Any) -> Tensor:
    labels = [config.id2label[index].lower() for index in range(config.num_labels)]
    weights = logits.new_tensor([[mix.get(label, 0.0) for label in labels] for mix, _ in UNTRAINED.values()])
    return nn.functional.linear(logits, weights, logits.new_tensor([offset for _, offset in UNTRAINED.values()]))


def _means(logits: Tensor, parts: Tensor) -> Tensor:
    """(C, parts): the mean over the tokens of each part from 1 up."""
    empty = logits.new_full((len(logits), max(1, int(parts.max())) + 1), -torch.inf)
    return empty.scatter_reduce(1, parts.clamp(min=0), logits, "mean", include_self=False)[:, 1:]


def finding_losses(logits: Tensor, allowed: Tensor) -> Tensor:
    """(C,): the cross-entropy of giving any of the `allowed` findings."""
    return -logits.log_softmax(-1).masked_fill(~allowed, -torch.inf).logsumexp(-1)


def _marking_loss(logits: Tensor, marks: Tensor) -> Tensor:
    marks = marks[:, : logits.shape[1]]
    known = (marks != IGNORE) & logits.isfinite()
    loss = nn.functional.binary_cross_entropy_with_logits(logits[known], marks[known].float(), reduction="sum")
    return loss / WORDS_OF_A_FINDING
