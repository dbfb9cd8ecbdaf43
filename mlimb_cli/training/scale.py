"""Which way to train, by the number of label cells; and what cannot be trained at all."""

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError
from mlimb_cli.recipes.methods import DECISION_OPTIONS
from mlimb_cli.recipes.steps import Step

# Labels and cells. Past either pair, the usual methods would take gigabytes.
_MANY = (1000, 30_000_000), (200, 300_000_000)
_BYTES_PER_CELL, _BYTES_PER_WEIGHT = 40, 8
_MOST_BYTES = 4e9  # For a method that has no other way.


def has_many_labels(data: Dataset) -> bool:
    width = data.labels.width
    return any(width > labels and width * len(data) > cells for labels, cells in _MANY)


def uses_shortlists(data: Dataset, step: Step) -> bool:
    # Its regression has a penalty of its own, so it cannot stand in for one that was given options.
    is_plain_br = step.name == "br" and set(step.given) <= {*DECISION_OPTIONS, "scale"}
    return has_many_labels(data) and (step.uses_the_plain_blend or is_plain_br)


def weight_cells(data: Dataset, step: Step) -> int:
    """About how many numbers the fitted scorers hold. CLR has a scorer for each pair of labels."""
    width = data.labels.width
    return len(data.schema.usable) * (width * width // 2 if step.name == "clr" else width)


def refuse_too_large(data: Dataset, what: object, weights: int = 0) -> None:
    """For a method that holds a number for each row and label, and so many `weights`."""
    size = _BYTES_PER_CELL * len(data) * data.labels.width + _BYTES_PER_WEIGHT * weights
    if has_many_labels(data) and size > _MOST_BYTES:
        raise InputError(
            f"{what} would need about {size / 1e9:,.0f} GB for {len(data):,} rows by "
            f"{data.labels.width:,} labels",
            "The default model, plain br and the random resamplers need far less.",
            data.name,
        )
