"""The measurements on a whole graph. Each task returns the figures for its line of JSON."""

from __future__ import annotations

from argparse import Namespace

import torch

from full_base import FullPeer
from peer_tasks import Figures, fit, measure

WARM_UP = 1


def aggregate(peer: FullPeer, args: Namespace) -> Figures:
    mean, rows = peer.mean(), torch.rand(peer.files.num_nodes, args.width)
    return measure(lambda: mean(rows), WARM_UP, args.repeats)


def epoch(peer: FullPeer, args: Namespace) -> Figures:
    model, x, train = peer.model(args), peer.files.x, peer.files.train_idx
    labels = peer.files.y[train]

    def loss_of() -> torch.Tensor:
        return torch.nn.functional.cross_entropy(model(x).index_select(0, train), labels)

    return fit(model, loss_of, WARM_UP, args.repeats)
