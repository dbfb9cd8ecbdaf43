"""What there is to say about a model just trained."""

from typing import Any

from mlimb_cli.dataset import Dataset
from mlimb_cli.measures.verdict import FEW_POSITIVES
from mlimb_cli.models.dmbrc import Minimax
from mlimb_cli.models.model import Model
from mlimb_cli.resampling.chain import Outcome


def training_summary(data: Dataset, model: Model, outcomes: list[Outcome]) -> dict[str, Any]:
    """`data` is the input, before any resampling."""
    counts, rule = data.labels.counts, model.rule
    constant = (counts == 0) | (counts + data.labels.unknown_counts == len(data))
    columns = {"positives": counts}
    if isinstance(rule, Minimax):
        columns = {
            "positives": rule.positives,
            "prior": rule.prior,
            "fnr": rule.fnr,
            "fpr": rule.fpr,
        }
    few = (columns["positives"] < FEW_POSITIVES) & ~constant
    return {
        "file": data.name,
        "method": model.method,
        "rows": len(data) + sum(outcome.added - outcome.deleted for outcome in outcomes),
        "features": len(model.features),
        "labels": len(model.labels),
        "held_out": isinstance(rule, Minimax) and rule.held_out,
        "resampling": outcomes,
        "left_out": [data.feature_names[j] for j in data.schema.strings],
        "constant": [name for name, flag in zip(model.labels, constant, strict=True) if flag],
        "few_positives": [name for name, flag in zip(model.labels, few, strict=True) if flag],
        "per_label": [
            {"name": name, **{key: column[j].item() for key, column in columns.items()}}
            for j, name in enumerate(model.labels)
        ],
    }
