"""HOMER (Tsoumakas, Katakis and Vlahavas 2008): binary relevance down a balanced tree of labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.labels import UNKNOWN
from mlimb_cli.matrices import Array, Matrix
from mlimb_cli.models.base import Base, each
from mlimb_cli.models.scorers import Rule, Scorer
from mlimb_cli.models.task import Task
from mlimb_cli.stored import Indices, require, within

_ITERATIONS = 20


@dataclass(frozen=True, eq=False)
class Hierarchy(Rule, kind="hierarchy"):
    """The scorer has a column for each node but the root. Parents come first."""

    scorer: Scorer
    parents: Indices  # -1 for the root.
    leaves: Indices  # Each label's node.

    def check(self, inputs: int) -> int:
        nodes = len(self.parents)
        require(self.scorer.check(inputs) == nodes, within(self.leaves, nodes))
        require((self.parents < np.arange(nodes)).all(), within(self.parents, nodes, -1))
        return len(self.leaves)

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = np.ascontiguousarray(self.scorer.scores(z).T)
        for node, parent in enumerate(self.parents.tolist()):
            if parent >= 0:  # A node that is cut off inherits the score that rejected it.
                scores[node] = np.where(scores[parent] > 0.5, scores[node], scores[parent])
        return scores[self.leaves].T > 0.5, scores[self.leaves].T


def balanced_kmeans(gram: Array, count: int, rng: np.random.Generator) -> Array:
    """The cluster of each point, given their inner products. No cluster exceeds an equal share."""
    size = len(gram)
    capacity = -(-size // count)
    centres = np.eye(size)[rng.choice(size, count, replace=False)]  # As mixtures of the points.
    cluster = np.full(size, -1)
    for _ in range(_ITERATIONS):
        inner = centres @ gram
        distances = (np.diag(gram) - 2 * inner).T + (inner * centres).sum(axis=1)
        # Placing the closest pairs first ends where the article's chain of evictions does.
        before, cluster, filled = cluster, np.full(size, -1), np.zeros(count, int)
        for pair in np.argsort(distances, axis=None, kind="stable").tolist():
            point, centre = divmod(pair, count)
            if cluster[point] < 0 and filled[centre] < capacity:
                cluster[point] = centre
                filled[centre] += 1
        if (cluster == before).all():
            break
        used = filled > 0
        centres[used] = ((cluster == np.arange(count)[:, None]) / filled.clip(1)[:, None])[used]
    return cluster


def fit(task: Task, clusters: int, **options: Any) -> Hierarchy:
    base, rng = Base(**options), task.rng()
    positive = (task.y == 1).astype(np.float32)
    gram = (positive.T @ positive).astype(float)
    parents: list[int] = []
    leaves = np.zeros(task.y.shape[1], np.int64)
    splits = []
    waiting = [(-1, np.arange(task.y.shape[1]))]
    for node, labels in waiting:
        group = np.arange(len(labels))
        if len(labels) > clusters:
            group = balanced_kmeans(gram[np.ix_(labels, labels)], clusters, rng)
        children = [labels[group == g] for g in np.unique(group)]
        splits.append((node, children))
        for child in children:
            if len(child) == 1:
                leaves[child[0]] = len(parents)
            else:
                waiting.append((len(parents), child))
            parents.append(node)

    def has_any(labels: Array) -> Array:
        y = task.y[:, labels]
        return np.where((y == 1).any(axis=1), 1, UNKNOWN * (y == UNKNOWN).any(axis=1))

    def split(number: int) -> Scorer:
        node, children = splits[number]
        y = np.column_stack([has_any(child) for child in children]).astype(np.int8)
        rows = np.flatnonzero((y == 1).any(axis=1))
        if node < 0 or not len(rows):
            return base.binary(task.part(number, y))
        return base.binary(task.part(number, y[rows], rows))

    return Hierarchy(each(split, range(len(splits))), np.array(parents), leaves)
