"""What there is to say about a model just trained."""

from typing import Any

from mlimb_cli.classifiers.dmbrc import Minimax
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import has_both_classes
from mlimb_cli.measures.verdict import FEW_POSITIVES
from mlimb_cli.training.model import Model
from mlimb_cli.training.resampler_steps import Outcome


def training_summary(data: Dataset, model: Model, outcomes: list[Outcome]) -> dict[str, Any]:
    """`data` is the input, before any resampling."""
    counts, classifier = data.labels.counts, model.classifier
    constant = ~has_both_classes(counts, data.labels.negative_counts)
    columns = {"positives": counts}
    if isinstance(classifier, Minimax):
        columns = {
            "positives": classifier.positives,
            "prior": classifier.prior,
            "fnr": classifier.fnr,
            "fpr": classifier.fpr,
        }
    few = (columns["positives"] < FEW_POSITIVES) & ~constant
    return {
        "file": data.name,
        "method": model.method,
        "rows": len(data) + sum(outcome.added - outcome.deleted for outcome in outcomes),
        "features": len(model.features),
        "labels": len(model.labels),
        "held_out": isinstance(classifier, Minimax) and classifier.held_out,
        "resampling": outcomes,
        "left_out": [data.feature_names[j] for j in data.schema.strings],
        "constant": [name for name, flag in zip(model.labels, constant, strict=True) if flag],
        "few_positives": [name for name, flag in zip(model.labels, few, strict=True) if flag],
        "per_label": [
            {"name": name, **{key: column[j].item() for key, column in columns.items()}}
            for j, name in enumerate(model.labels)
        ],
    }
