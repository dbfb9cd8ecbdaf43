"""What every learner can do. A new one needs only `fit`; the rest has a plain default."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array, pick_columns
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.scorers import Scorer
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated, by_folds
from mlimb_cli.recipes.methods import LEARNERS, OUTSIDE
from mlimb_cli.recipes.options import CLASS_WEIGHT
from mlimb_cli.recipes.outside import Outside

T = TypeVar("T")
S = TypeVar("S", bound=Scorer)

# One part of a blend. Its scores rise with the targets, but need not be probabilities.
Member = Callable[[Task, Targets], Validated]


@dataclass(frozen=True)
class Learner(ABC):
    """Learns binary targets. A subclass adds a field for each option of its entry in `LEARNERS`."""

    class_weight: str

    # How many targets with the same rows it is worth giving to one call of `fit`.
    targets_at_once: ClassVar[int] = 1
    # Whether `validate` costs no more than `fit`.
    validates_freely: ClassVar[bool] = False

    @abstractmethod
    def fit(self, task: Task) -> Scorer:
        """A scorer that gives, for each column of `task.y`, the probability that it is 1.

        Cells count by `cell_weights`. A target with one class must be predicted as that class,
        and one with no known cell as negative.
        """

    def validate(self, task: Task) -> Validated:
        """As `fit`, with held-out probabilities for the training rows."""
        return by_folds(task, self.fit)

    def members(self, task: Task) -> dict[str, Member]:
        """What it adds to a blend on this task, by name: nothing, if that would cost too much."""
        return {type(self).__name__.lower(): lambda task, targets: self.validate(task)}

    def late_members(self, task: Task, log_odds: Callable[[], Array]) -> dict[str, Member]:
        """Those so costly that they must first add something to the others' held-out `log_odds`."""
        return {}

    def fit_classes(self, task: Task, bounds: Array) -> Scorer:
        """Each class's probability, in several multi-class problems.

        Problem i has the columns of `task.y` from `bounds[i]` to `bounds[i + 1]`, which are one-hot
        or all unknown. By default each class is learnt against the rest.
        """
        return self.fit(task)

    def fit_nested(self, task: Task, visible: Array) -> Sequence[Scorer]:
        """A scorer for each target j, on only the first `visible[j]` features."""

        def fit_target(j: int) -> Scorer:
            z = pick_columns(task.z, np.arange(visible[j]))
            return self.fit(replace(task.subtask(j, task.y[:, j : j + 1]), z=z))

        return fit_each(fit_target, range(len(visible)))

    def cell_weights(self, task: Task, y: Array) -> Array:
        """The weight of each cell of `y`, some columns of `task.y`. An unknown cell has none."""
        weights = np.where(y == UNKNOWN, 0.0, task.weights[:, None])
        if self.class_weight == "balanced":
            positive, negative = task.class_totals(y)
            own_class = np.where(y == 1, positive, negative)
            weights *= (positive + negative) / np.maximum(2 * own_class, 1e-300)
        return weights


def make_learner(base: str, **options: Any) -> Learner:
    """The learner that `LEARNERS` calls `base`, with defaults for the options not given.

    Examples
    --------
    >>> make_learner("tree", min_leaf=5)
    Tree(class_weight='none', min_leaf=5, max_features='all', prune=True)
    """
    if isinstance(base, Outside):
        options = {"class_weight": CLASS_WEIGHT.default, **options}
        return OUTSIDE["base"].load()(outside=base, **options)
    entry = LEARNERS[base]
    return entry.load()(**{"class_weight": CLASS_WEIGHT.default, **entry.defaults, **options})


def fit_each(fit: Callable[[T], S], problems: Sequence[T]) -> list[S]:
    """Fit some problems in parallel, showing progress."""
    return list(progress.track(parallel.imap(fit, problems, ahead=8), "Training", len(problems)))
