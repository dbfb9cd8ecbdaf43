"""What there is to say about a model just trained."""

from typing import Any

import numpy as np

from mlimb_cli.classifiers.powerset import Powerset
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import UNKNOWN, has_both_classes
from mlimb_cli.measures.verdict import FEW_POSITIVES
from mlimb_cli.training.description import decision_summary, text_summary
from mlimb_cli.training.fitting import Trained


def training_summary(data: Dataset, trained: Trained) -> dict[str, Any]:
    """`data` is the input, before any resampling."""
    model, fitted, outcomes, _ = trained
    rows, schema = len(fitted), fitted.schema
    if isinstance(model.classifier, Powerset) and len(model.classifier.bounds) == 2:
        # Label powerset learns from whole labelsets, if there are any.
        rows = int((fitted.Y != UNKNOWN).all(axis=1).sum()) or rows
    usable = {*schema.usable, *schema.text_columns}
    counts, decisions = data.labels.counts, decision_summary(model)
    constant = ~has_both_classes(counts, data.labels.negative_counts)
    for label, count in zip(decisions["per_label"], counts.tolist(), strict=True):
        if label["positives"] is None:
            label["positives"] = count
    few = np.array([label["positives"] < FEW_POSITIVES for label in decisions["per_label"]])
    few &= ~constant
    return {
        "file": data.name,
        "method": model.method,
        "rows": rows,
        "features": len(model.learnt_attributes),
        "labels": len(model.labels),
        "resampling": outcomes,
        "left_out": [name for j, name in enumerate(schema.feature_names) if j not in usable],
        **text_summary(model),
        "group": schema.group,
        "heavy_tailed": [model.features[w.column].name for w in model.preparation.warps],
        "words": int(np.count_nonzero(model.preparation.idf)),
        "constant": [name for name, flag in zip(model.labels, constant, strict=True) if flag],
        "few_positives": [name for name, flag in zip(model.labels, few, strict=True) if flag],
        **decisions,
    }
