"""Says where an English title can be cut, by a small network on the sentence encoder. `make cutter` trains it."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoModel

from ..runtime.pretrained import MINILM, load_model, load_preprocessor

WEIGHTS = Path(__file__).with_name("cutter.safetensors")
LAYERS = (1, 3)  # the top ones keep the meaning, and lose the grammar
STATE_SIZE, WIDTH, PAIR_WIDTH, DROPOUT = 384 * (len(LAYERS) + 1), 128, 64, 0.25


class Cut(IntEnum):
    """What a run of words can do, such that a well-formed title is left."""

    GO = 0
    STAND_ALONE = 1


class Cutter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(STATE_SIZE, WIDTH), nn.GELU())
        self.context = nn.LSTM(WIDTH, WIDTH // 2, 2, batch_first=True, dropout=DROPOUT, bidirectional=True)
        self.ends = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(WIDTH, 4 * PAIR_WIDTH))
        self.head = nn.Sequential(nn.GELU(), nn.Linear(PAIR_WIDTH, len(Cut)))

    def forward(self, states: Tensor) -> Tensor:
        """(B, W, W, cuts): logits for the run from one word to another, from the `word_states` (B, W, D)."""
        first, last, first_factor, last_factor = self.ends(self.context(self.narrow(states))[0]).chunk(4, -1)
        return self.head(first[:, :, None] + last[:, None] + first_factor[:, :, None] * last_factor[:, None])


@torch.no_grad()
def find_cuts(words: Sequence[str], device: str = "cpu") -> dict[Cut, list[slice]]:
    """The runs of one sentence's words for which each cut is likelier than not."""
    logits = _cutter()(word_states([words], device))[0]
    return {cut: [slice(a, b + 1) for a, b in (logits[..., cut] > 0).triu().nonzero().tolist()] for cut in Cut}


@torch.no_grad()
def word_states(sentences: Sequence[Sequence[str]], device: str = "cpu") -> Tensor:
    """(B, W, D), for sentences of one length. A word's last token is there too, since it is any punctuation."""
    tokenizer, model = load_preprocessor(MINILM), load_model(AutoModel, MINILM, device, torch.float32)
    inputs = tokenizer(list(map(list, sentences)), is_split_into_words=True, padding=True, truncation=True)
    # A word of which the tokenizer keeps nothing takes the opening token.
    spans = [[inputs.word_to_tokens(row, at) or (0, 1) for at in range(len(own))] for row, own in enumerate(sentences)]
    rows, (starts, ends) = torch.arange(len(sentences))[:, None], torch.tensor(spans).unbind(-1)
    states = model(**inputs.convert_to_tensors("pt").to(device), output_hidden_states=True).hidden_states
    parts = [states[layer][rows, starts] for layer in LAYERS] + [states[LAYERS[0]][rows, ends - 1]]
    return torch.cat(parts, -1).float().cpu()


@cache
def _cutter() -> Cutter:
    with torch.random.fork_rng([]):  # loading it must not move a seeded run
        cutter = Cutter()
    cutter.load_state_dict(load_file(WEIGHTS))
    return cutter.eval()
