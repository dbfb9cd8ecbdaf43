"""HOMER (Tsoumakas, Katakis and Vlahavas 2008): binary relevance down a balanced tree of labels."""

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.storable import Indices, require, within
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.learner import fit_each, make_learner
from mlimb_cli.learners.scorers import Scorer, side_by_side
from mlimb_cli.learners.task import Task

_ITERATIONS = 20


@dataclass(frozen=True, eq=False)
class Hierarchy(FittedClassifier):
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


class _LabelTree(NamedTuple):
    parents: list[int]  # Of each node but the root, which is -1.
    leaves: Array  # Each label's node.
    splits: list[tuple[int, list[Array]]]  # An inner node, and the labels under each child.


def _label_tree(y: Array, clusters: int, rng: np.random.Generator) -> _LabelTree:
    """Labels that occur together are grouped, breadth first, down to single labels."""
    positive = (y == 1).astype(np.float32)
    gram = (positive.T @ positive).astype(float)
    tree = _LabelTree([], np.zeros(y.shape[1], np.int64), [])
    waiting = deque([(-1, np.arange(y.shape[1]))])
    while waiting:
        node, labels = waiting.popleft()
        group = np.arange(len(labels))
        if len(labels) > clusters:
            group = balanced_kmeans(gram[np.ix_(labels, labels)], clusters, rng)
        children = [labels[group == g] for g in np.unique(group)]
        tree.splits.append((node, children))
        for child in children:
            if len(child) == 1:
                tree.leaves[child[0]] = len(tree.parents)
            else:
                waiting.append((len(tree.parents), child))
            tree.parents.append(node)
    return tree


def _has_any(y: Array) -> Array:
    """A meta-label: positive if any of its labels is, and else unknown if any is."""
    return np.select([(y == 1).any(axis=1), (y == UNKNOWN).any(axis=1)], [1, UNKNOWN], 0)


def fit(task: Task, clusters: int, **options: Any) -> Hierarchy:
    """Each node learns its children's meta-labels, from the rows that have one of them."""
    learner, tree = make_learner(**options), _label_tree(task.y, clusters, task.rng())

    def fit_split(number: int) -> Scorer:
        node, children = tree.splits[number]
        y = np.column_stack([_has_any(task.y[:, child]) for child in children]).astype(np.int8)
        rows = np.flatnonzero((y == 1).any(axis=1))
        if node < 0 or not len(rows):
            return learner.fit(task.subtask(number, y))
        return learner.fit(task.subtask(number, y[rows], rows))

    scorer = side_by_side(fit_each(fit_split, range(len(tree.splits))))
    return Hierarchy(scorer, np.array(tree.parents), tree.leaves)
