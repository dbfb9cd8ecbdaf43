"""The members that texts add to a blend, and the part of such a task that is a plain table."""

from functools import partial

import numpy as np

from mlimb_cli.core.matrices import Array, csr
from mlimb_cli.features.texts import TextLayout
from mlimb_cli.learners.learner import Member
from mlimb_cli.learners.ridge.regression import kernel_ridge, linear_ridge
from mlimb_cli.learners.scorers import OnColumns
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated
from mlimb_cli.learners.words import word_scorer


class Part:
    """Some columns of a task, or all, as a task that holds out the same units."""

    def __init__(self, task: Task, columns: Array | None = None, sparse: bool = True) -> None:
        self.task, self._columns, self._sparse = task, None, sparse
        if columns is not None and len(columns) < task.z.shape[1]:
            self.task = task.with_features(OnColumns.picked(task.z, columns, sparse))
            self._columns = columns

    def _fit(self, member: Member, whole: Task, targets: Targets) -> Validated:
        if self._columns is None:
            return member(whole, targets)
        scorer, scores = member(self.task, targets.of_features(self.task))
        return Validated(OnColumns(scorer, self._columns, self._sparse), scores)

    def members(self, *offers: dict[str, Member]) -> dict[str, Member]:
        """Members for this part, as members for the whole."""
        return {name: partial(self._fit, own) for offer in offers for name, own in offer.items()}


def table_part(task: Task, layout: TextLayout) -> Part | None:
    columns = np.r_[: layout.terms.start, layout.embedded.stop : task.z.shape[1]]
    return Part(task, columns, layout.sparse_table) if len(columns) else None


def text_members(task: Task, layout: TextLayout) -> dict[str, Member]:
    """The words are learnt together with the table, so that each label can lean on either."""
    terms, embedded = layout.terms, layout.embedded
    columns = np.r_[: terms.stop, embedded.stop : task.z.shape[1]]
    is_term = (terms.start <= columns) & (columns < terms.stop)
    cells = layout.spellings.tocoo()
    places = cells.row + terms.start, cells.col + terms.start
    spellings = csr((cells.data, places), (len(columns),) * 2)

    def by_words(by_keywords: bool) -> Member:
        return lambda own, _: word_scorer(own, spellings, is_term, layout.length, by_keywords)

    members = Part(task, columns).members({"words": by_words(False), "keywords": by_words(True)})
    if embedded.stop > embedded.start:
        ridges: dict[str, Member] = {
            "embedding ridge": linear_ridge,
            "embedding kernel": partial(kernel_ridge, sharpness=1.5),
        }
        members |= Part(task, np.r_[embedded], sparse=False).members(ridges)
    return members
