"""Ensembles of classifier chains: ECC (Read et al. 2011), and ECCRU3 (Liu and Tsoumakas 2018)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlimb_cli.classifiers import chain
from mlimb_cli.classifiers.chain import Chain, extended
from mlimb_cli.classifiers.fitted import Thresholded
from mlimb_cli.classifiers.undersampling import balanced_rows
from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.storable import Indices, require, within
from mlimb_cli.decisions.training_f1 import training_f1_cuts
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.scorers import Scorer
from mlimb_cli.learners.task import Task


@dataclass(frozen=True, eq=False)
class Chains(Scorer):
    """A label's score is the mean of its links'. `orders` has each chain's labels."""

    chains: tuple[Chain, ...]
    orders: tuple[Indices, ...]

    def check(self, inputs: int) -> int:
        require(
            self.chains, [own.check(inputs) for own in self.chains] == list(map(len, self.orders))
        )
        labels = len(self.orders[0])  # The first chain has them all.
        require(
            len(set(self.orders[0].tolist())) == labels,
            *(within(own, labels) for own in self.orders),
        )
        return labels

    def mean(self, scores: list[Array]) -> Array:
        total = np.zeros(scores[0].shape)
        for order, own in zip(self.orders, scores, strict=True):
            total[:, order] += own
        return total / np.bincount(np.concatenate(self.orders))

    def scores(self, z: Matrix) -> Array:
        return self.mean(list(parallel.imap(lambda own: own.predict(z)[1], self.chains)))


def _sample(task: Task, number: int, drawn: Array, labels: Array) -> Task:
    """A row that was drawn several times weighs that much more."""
    rows, times = np.unique(drawn, return_counts=True)
    sample = task.subtask(number, task.y[rows][:, labels], rows)
    return replace(sample, weights=sample.weights * times)


def fit_ecc(task: Task, chains: int, **options: Any) -> Thresholded:
    """Each chain has a random order and a bootstrap sample of the rows."""
    count, labels = task.y.shape
    orders = tuple(task.rng(number).permutation(labels) for number in range(chains))

    def fit_chain(number: int) -> Chain:
        drawn = task.rng(number, 0).choice(count, (count,))
        return chain.fit(_sample(task, number, drawn, orders[number]), **options)

    fitted = progress.track(parallel.imap(fit_chain, range(chains)), "Training", chains)
    return Thresholded(Chains(tuple(fitted), orders), np.full(labels, 0.5))


def links_due(y: Array, chains: int) -> Array:
    """More for a label whose smaller class is small, since its links are cheap and unsteady.

    Examples
    --------
    >>> links_due(np.arange(100)[:, None] < [50, 20, 2, 0], 10).tolist()
    [5, 12, 100, 1]
    """
    smaller = np.minimum((y == 1).sum(axis=0), (y == 0).sum(axis=0))
    mean = smaller.sum() / max(1, np.count_nonzero(smaller))
    due = (chains * mean // np.maximum(smaller, 1)).clip(-(-chains // 2), 10 * chains)
    return np.where(smaller > 0, due, 1).astype(int)


def fit_eccru3(task: Task, chains: int, **options: Any) -> Thresholded:
    """Each link is trained on a balanced bootstrap, and passes on its predictions for all."""
    learner, due = make_learner(**options), links_due(task.y, chains)
    # Chains stop when fewer than two labels are left, but each label gets its least number.
    count = max(np.sort(np.append(due, 0))[-2], min(due.max(), -(-chains // 2)))
    orders = tuple(task.rng(n).permutation(np.flatnonzero(due > n)) for n in range(count))

    def fit_chain(number: int) -> tuple[Chain, Array]:
        links, scores = [], np.zeros((len(task.y), len(orders[number])))
        for place, j in enumerate(orders[number].tolist()):
            z = extended(task.z, scores[:, :place] > 0.5)
            drawn = balanced_rows(task.y[:, j], task.rng(number, j), bootstrap=True)
            link = _sample(replace(task, z=z), number * len(due) + j, drawn, np.array([j]))
            links.append(learner.fit(link))
            scores[:, place] = links[-1].scores(z)[:, 0]
        return Chain(tuple(links)), scores

    found = progress.track(parallel.imap(fit_chain, range(count)), "Training", count)
    fitted, scores = zip(*found, strict=True)
    scorer = Chains(fitted, orders)
    return Thresholded(
        scorer, training_f1_cuts(scorer.mean(list(scores)), task.holdout.y, task.weights)
    )
