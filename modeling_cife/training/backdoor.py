"""Keeps the judge from learning what a post's objects, or the aspect that it resembles, say of its label.

`P(Y | X, z) ∝ P(Y | z) f(X)`, and intervening on X leaves `f(X)` under one prior for every stratum z. So the strata's
own logits are fitted first and added in the loss alone. The judge learns what they leave unexplained.
"""

import torch
from torch import Tensor

from ..configuration_cife import CifeConfig
from ..model.judge import finding_losses

SHRINKAGE = 0.2  # as from a normal prior on each logit, with a deviation of 1.6


def strata(config: CifeConfig, objects: Tensor, aspects: Tensor) -> Tensor:
    """(N, strata): each row's share in the strata of the modules that are on.

    Args:
        objects: (N, classes), how far each object is in the post.
        aspects: (N, aspects), from `likest_aspects`.
    """
    return torch.cat([objects * config.use_ivod, aspects * config.use_ieam], dim=-1)


def likest_aspects(meanings: Tensor, prototypes: Tensor) -> Tensor:
    """(N, aspects), one-hot: the prototype of C to which each claim (N, R) is unusually close.

    An honest post has no aspect, so a row's own aspect would be its label.
    """
    cosines = meanings @ prototypes.T
    closest = ((cosines - cosines.mean(0)) / cosines.std(0, correction=0).clamp(min=1e-6)).argmax(-1)
    return torch.nn.functional.one_hot(closest, len(prototypes)).float()


def confounding(shares: Tensor, allowed: Tensor) -> Tensor:
    """(N, findings): the logits that the rows' `shares` in the strata account for, beyond the average row's."""
    shares = shares - shares.mean(0)
    weight = torch.zeros(shares.shape[1], allowed.shape[1], requires_grad=True)
    prior = torch.zeros(allowed.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weight, prior], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = finding_losses(shares @ weight + prior, allowed).sum()
        total = (total + SHRINKAGE * weight.square().sum() + prior.square().sum() / 100) / len(shares)
        total.backward()
        return total

    optimizer.step(loss)
    return shares @ weight.detach()
