"""The order of the training rows."""

from collections.abc import Iterator
from itertools import chain

import torch
from transformers.trainer_pt_utils import get_length_grouped_indices


class ByLength(torch.utils.data.Sampler[int]):
    """Groups whole steps by length. Only the seed and the epoch decide the order, so a resumed run repeats it."""

    def __init__(self, lengths: list[int], step_size: int, seed: int) -> None:
        self.lengths, self.step_size, self.seed, self.epoch = lengths, step_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def steps(self, epoch: int) -> list[list[int]]:
        """Length goes with the source, and the library's order would end each run of steps on one source."""
        generator = torch.Generator().manual_seed(self.seed + epoch)
        grouped = get_length_grouped_indices(self.lengths, self.step_size, generator=generator)
        *whole, last = (grouped[start : start + self.step_size] for start in range(0, len(grouped), self.step_size))
        return [*(whole[place] for place in torch.randperm(len(whole), generator=generator)), last]

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self.steps(self.epoch))
