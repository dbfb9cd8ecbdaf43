"""What a model is, and what its rules will do: for `info`, `adjust` and `train`."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from mlimb_cli.classifiers.adjustable import Adjustable
from mlimb_cli.classifiers.dmbrc import Minimax
from mlimb_cli.classifiers.fitted import Thresholded
from mlimb_cli.errors import listed
from mlimb_cli.learners.pooling import Pooled
from mlimb_cli.learners.scorers import Sigmoid
from mlimb_cli.training.model import Model

_FIGURES = ("cut", "prior", "fnr", "fpr", "precision", "f1", "flagged")


def _held_out(classifier: Adjustable, label: int) -> dict[str, Any]:
    """`flagged` is the share of all rows that get the label."""
    cut = float(classifier.cuts.thresholds[label])
    found: dict[str, Any] = {
        "positives": int(classifier.curves.rows[label]),
        "rule": classifier.aims.rules[label],
        "prior": float(classifier.cuts.prior[label]),
    }
    if classifier.cuts.top[label]:  # That depends on the other labels, which a curve does not know.
        return found
    found["cut"] = 0.5 if classifier.centred else max(cut, 0.0)
    if not classifier.curves.varies(label):
        always = found["positives"] > 0 and cut < 1
        return found | ({"precision": 1.0, "flagged": 1.0} if always else {})
    curve = classifier.curves.curve(label)
    (hits, alarms), (positives, negatives) = curve.at(cut), curve.at(-1)
    return found | {
        "fnr": 1 - hits / positives,
        "fpr": alarms / negatives,
        "precision": hits / (hits + alarms) if hits + alarms else math.nan,
        "f1": 2 * hits / (positives + hits + alarms),
        "flagged": (hits + alarms) / (positives + negatives),
    }


def label_figures(model: Model) -> Iterator[dict[str, Any]]:
    """What the model does not know of a label is None or NaN."""
    classifier = model.classifier
    for j, name in enumerate(model.labels):
        record = {"name": name, "positives": None, "rule": None} | dict.fromkeys(_FIGURES, math.nan)
        if isinstance(classifier, Adjustable):
            record |= _held_out(classifier, j)
        elif isinstance(classifier, Minimax):
            stored = ("positives", "prior", "fnr", "fpr")
            record |= {key: getattr(classifier, key)[j].item() for key in stored}
            record |= {"rule": "balance", "cut": 0.5}
        elif isinstance(classifier, Thresholded):
            record["cut"] = classifier.thresholds[j].item()
        yield record


def _members(model: Model) -> list[str]:
    scorer = getattr(model.classifier, "scorer", None)
    if model.is_sparse:
        return ["a linear scorer on each row's shortlist of labels"]
    inner = scorer.scorer if isinstance(scorer, Sigmoid) else None
    return list(inner.names) if isinstance(inner, Pooled) else []


def decision_summary(model: Model) -> dict[str, Any]:
    classifier = model.classifier
    adjustable = isinstance(classifier, Adjustable)
    return {
        "members": _members(model),
        "held_out": adjustable or (isinstance(classifier, Minimax) and classifier.held_out),
        "adjustable": adjustable,
        "confidence": classifier.aims.confidence if isinstance(classifier, Adjustable) else None,
        "unmet": unmet_floors(model),
        "per_label": list(label_figures(model)),
    }


def unmet_floors(model: Model) -> list[str]:
    if not isinstance(model.classifier, Adjustable):
        return []
    pairs = zip(model.labels, model.classifier.cuts.unmet, strict=True)
    return [name for name, unmet in pairs if unmet]


def floor_notes(model: Model) -> Iterator[str]:
    if unmet := unmet_floors(model):
        yield (
            f"the floor cannot be promised for {listed(unmet)}: there are too few positives, or "
            "no cut reaches it. They are cut as near to it as can be"
        )


def text_summary(model: Model) -> dict[str, Any]:
    vocabularies = model.texts.vocabularies if model.texts else ()
    return {
        "texts": [
            {
                "name": own.name,
                "by": "words" if own.is_prose else "letters",
                "terms": own.check(0) - 1,
            }
            for own in vocabularies
        ],
        "encoder": asdict(model.encoder) if model.encoder else None,
    }


def model_summary(model: Model) -> dict[str, Any]:
    return {
        "method": model.method,
        "features": [{"name": a.name, "type": a.kind} for a in model.learnt_attributes],
        **text_summary(model),
        "labels": len(model.labels),
        "reading": {name: value for name, value in asdict(model.conventions).items() if value},
        "group": model.training_rows.group if model.training_rows else None,
        **decision_summary(model),
    }
