"""The parts that `split`, cross-validation and `compare` divide a data set into."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, csr
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import groups_of, with_inferred_group
from mlimb_cli.data.interpolation import interpolated_share
from mlimb_cli.data.repeats import consume_keys, copied_rows, count_repeats
from mlimb_cli.errors import InputError, counted, shown
from mlimb_cli.evaluation import stratify

_LARGEST_MERGER = 0.1  # Of the rows, for groups that are joined by the rows that they share.


class Splitting(NamedTuple):
    """The fields are the command-line options."""

    cv: int = 5
    repeats: int = 1
    folds: str = "stratified"
    seed: int = 0

    @classmethod
    def given(cls, defaults: "Splitting | None" = None, **settings: Any) -> "Splitting":
        """A setting of None keeps its default."""
        return (defaults or cls())._replace(**{k: v for k, v in settings.items() if v is not None})

    def __str__(self) -> str:
        times = f"{self.repeats} x " if self.repeats > 1 else ""
        return f"{times}{self.cv} {self.folds} folds"


def _refuse_oversampled(data: Dataset, instead: str) -> None:
    if not data.provenance.oversampled:
        return
    method = "+".join(
        f"{step.get('method')}" + (f":percent={step['percent']}" if "percent" in step else "")
        for step in data.provenance.steps
    )
    how = f" with {shown(method)}" if method else ""
    raise InputError(
        f"was oversampled{how}, so copies of a row would land in both the training and the test "
        "part and inflate every score",
        f"Start from the original file: {instead.format(method=method or 'METHOD')}",
        data.name,
    )


def _joined(groups: Array, copies: Array) -> Array:
    """Groups that share a row are one, such as a patient who was entered twice."""
    from scipy.sparse.csgraph import connected_components

    shape = (groups.max() + 1,) * 2
    links = csr((np.ones(len(groups), bool), (groups, groups[copies])), shape)
    joined = connected_components(links, directed=False)[1][groups]
    limit = max(2 * np.bincount(groups).max(), _LARGEST_MERGER * len(groups))
    return joined if np.bincount(joined).max() <= limit else groups


class Divider:
    """Divides one data set so that nothing in a test part is known from a training part.

    Parameters
    ----------
    data : What to divide. It is refused if it has added rows.
    splitting : With random folds, the plain protocol of the articles: only a named group counts.
    instead : The safe command for such a file, with {method} where its resampling belongs.
    groups : A number from 0 for each row, in place of the data set's own group column.

    Attributes
    ----------
    data : With any group that was inferred.
    notes : For the user.
    """

    def __init__(
        self,
        data: Dataset,
        splitting: Splitting,
        instead: str = "split first, and resample the training part alone",
        groups: Array | None = None,
    ) -> None:
        _refuse_oversampled(data, instead)
        self.splitting, self.notes = splitting, []
        if data.provenance.undersampled:
            self.notes.append(
                "rows were deleted from it by their labels, so test rows from it are not like "
                "new ones"
            )
        self._stratified = splitting.folds == "stratified"
        self.data = with_inferred_group(data) if self._stratified and groups is None else data
        self.notes += self.data.notes[len(data.notes) :]
        self._copies = (
            self._inspect_features(instead) if self.data.schema.learnt_attributes else None
        )
        self._groups = groups_of(self.data) if groups is None else groups
        if self._groups is not None and self._copies is not None:
            self._groups, self._copies = _joined(self._groups, self._copies), None

    def _inspect_features(self, instead: str) -> Array | None:
        """Look for interpolated rows. Gives the rows that are copies, as `copied_rows` does."""
        data, census = self.data, self.data.census()
        if share := interpolated_share(data, census):
            problem = (
                f"about {share:.0%} of its rows lie between two others, as SMOTE's do, so test "
                "rows would have relatives among the training rows and inflate every score"
            )
            if self._stratified:
                remedy = f"Start from the original file: {instead.format(method='mlsmote')}"
                raise InputError(
                    problem, f"{remedy}. If they are real, pass --folds random.", data.name
                )
            self.notes.append(problem)
        copies = copied_rows(consume_keys(census.keys), census.sample, data.labels)
        if copies is None:
            return None
        repeats = count_repeats(copies)
        where = (
            "stay on its side" if self._stratified else "can reach a test part with random folds"
        )
        self.notes.append(
            f"repeats of an earlier row's features ({counted(repeats, 'row')}) {where}"
        )
        return copies if self._stratified else None

    def parts(self, shares: Sequence[float], repeat: int = 0) -> Array:
        """The part of each row."""
        labels, groups = self.data.labels, self._groups
        rng = np.random.default_rng([self.splitting.seed, repeat])
        proportions = np.array(shares) / sum(shares)
        if self._copies is not None:
            part = stratify.with_copies(labels, self._copies, proportions, rng)
            if all((part == k).any() for k in range(len(shares))):
                return part
            groups = np.unique(self._copies, return_inverse=True)[1]
        if groups is None:
            count, noun = len(labels), "row"
            enough = count >= len(shares) and stratify.part_sizes(count, proportions).all()
        else:
            count, noun = (
                groups.max(initial=-1) + 1,
                "distinct row" if self._groups is None else "group",
            )
            enough = count >= len(shares)
        if not enough:
            raise InputError(
                f"with {counted(count, noun)}, one of the {len(shares):,} parts would be empty",
                "Ask for fewer or larger parts.",
                self.data.name,
            )
        if groups is not None:
            return stratify.by_group(labels if self._stratified else None, groups, proportions, rng)
        if self._stratified:
            return stratify.stratified(labels, proportions, rng)
        return stratify.at_random(len(labels), proportions, rng)

    def named_parts(
        self, test: float | None, validation: float | None
    ) -> dict[str, Callable[[], Array]]:
        """The rows of each file of a split, made on request; folds if there is no `test` share."""
        if test is None:
            part = self.parts([1] * self.splitting.cv)
            return {
                f"fold{k + 1}-{side}": partial(compare, part, k)
                for k in range(self.splitting.cv)
                for side, compare in (("train", np.not_equal), ("test", np.equal))
            }
        validation = validation or 0
        shares = {"train": 1 - test - validation, "validation": validation, "test": test}
        names = [name for name in shares if shares[name]]
        part = self.parts([shares[name] for name in names])
        return {name: partial(np.equal, part, k) for k, name in enumerate(names)}

    def __str__(self) -> str:
        group = self.data.schema.group
        return f"{self.splitting} by {group}" if group else str(self.splitting)
