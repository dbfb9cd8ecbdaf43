"""The parts that `split`, cross-validation and `compare` divide a data set into."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import Labels
from mlimb_cli.errors import InputError, counted, shown
from mlimb_cli.evaluation import stratify


class Splitting(NamedTuple):
    """The fields are the command-line options."""

    cv: int = 5
    repeats: int = 1
    folds: str = "stratified"
    group: str | None = None
    seed: int = 0

    @classmethod
    def given(cls, defaults: "Splitting | None" = None, **settings: Any) -> "Splitting":
        """A setting of None keeps its default."""
        return (defaults or cls())._replace(**{k: v for k, v in settings.items() if v is not None})

    def __str__(self) -> str:
        times = f"{self.repeats} x " if self.repeats > 1 else ""
        return f"{times}{self.cv} {self.folds} folds" + (f" by {self.group}" if self.group else "")


def divide(
    labels: Labels,
    shares: Sequence[float],
    splitting: Splitting,
    groups: Array | None,
    repeat: int = 0,
) -> Array:
    """The part of each row. `groups` numbers the rows that must stay together from 0."""
    rng = np.random.default_rng([splitting.seed, repeat])
    proportions = np.array(shares) / sum(shares)
    stratified = splitting.folds == "stratified"
    units, noun = (len(labels), "row") if groups is None else (groups.max(initial=-1) + 1, "group")
    if units < len(shares) or (
        groups is None and not stratify.part_sizes(units, proportions).all()
    ):
        raise InputError(
            f"with {counted(units, noun)}, one of the {len(shares):,} parts would be empty",
            "Ask for fewer or larger parts.",
        )
    if groups is not None:
        return stratify.by_group(labels if stratified else None, groups, proportions, rng)
    if stratified:
        return stratify.stratified(labels, proportions, rng)
    return stratify.at_random(len(labels), proportions, rng)


def group_numbers(values: Array) -> Array:
    """Equal values get equal numbers. Rows whose value is missing form one group."""
    if values.dtype != object:
        return np.unique(values, return_inverse=True)[1]
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values.tolist()], np.intp)


def parts_of(data: Dataset, shares: Sequence[float], splitting: Splitting) -> list[Array]:
    """For each repeat, the part of each row."""
    groups = group_numbers(data.column(splitting.group)) if splitting.group else None
    try:
        return [divide(data.labels, shares, splitting, groups, r) for r in range(splitting.repeats)]
    except InputError as error:
        raise error.at(data.name) from None


def named_parts(
    data: Dataset, splitting: Splitting, test: float | None, validation: float | None
) -> dict[str, Callable[[], Array]]:
    """The rows of each file of a split, made on request; folds if there is no `test` share."""
    if test is None:
        (part,) = parts_of(data, [1] * splitting.cv, splitting)
        return {
            f"fold{k + 1}-{side}": partial(compare, part, k)
            for k in range(splitting.cv)
            for side, compare in (("train", np.not_equal), ("test", np.equal))
        }
    shares = {"train": 1 - test - (validation or 0), "validation": validation or 0, "test": test}
    names = [name for name in shares if shares[name]]
    (part,) = parts_of(data, [shares[name] for name in names], splitting)
    return {name: partial(np.equal, part, k) for k, name in enumerate(names)}


def without_group(data: Dataset, splitting: Splitting) -> Dataset:
    """The attribute that identifies a group is no feature: new rows come from new groups."""
    if splitting.group is None:
        return data
    return replace(
        data, schema=replace(data.schema, ignored=data.schema.ignored | {splitting.group})
    )


def refuse_oversampled(data: Dataset, instead: str) -> list[str]:
    """`instead` is the safe command, with {method} where the file's resampling belongs.

    Gives a note for a file that only lost rows, which leaks nothing but is no fair sample either.
    """
    steps = data.provenance.steps
    if not data.provenance.oversampled:
        if not any(step.get("deleted") for step in steps):
            return []
        return [
            "rows were deleted from it by their labels, so test rows from it are not like new ones"
        ]
    method = "+".join(
        f"{step.get('method')}" + (f":percent={step['percent']}" if "percent" in step else "")
        for step in steps
    )
    raise InputError(
        f"was oversampled with {shown(method)}, so copies of a row would land in both the training "
        "and the test part and inflate every score",
        f"Start from the original file: {instead.format(method=method)}",
        data.name,
    )
