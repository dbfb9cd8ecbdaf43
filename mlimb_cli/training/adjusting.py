"""Cut a trained model again: by other rules, or on new rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mlimb_cli.classifiers.adjustable import Adjustable
from mlimb_cli.decisions.curves import Curves
from mlimb_cli.decisions.rules import Aims
from mlimb_cli.errors import InputError
from mlimb_cli.recipes.steps import Step
from mlimb_cli.training.model import Model


def adjustable(model: Model) -> Adjustable:
    """The model's classifier, if it has curves."""
    if not isinstance(model.classifier, Adjustable):
        raise InputError(
            f"this model ({model.method}) keeps no held-out curves: it is of format 1, decides its "
            "labels jointly, or was cut without holding rows out",
            "Train it again with the default model, or with --threshold and a rule such as f1.",
        )
    return model.classifier


def adjusted(model: Model, options: Mapping[str, Any], curves: Curves | None = None) -> Model:
    """`options` are parsed ones of `DECISION_OPTIONS`. What they do not name stays as it is."""
    classifier = adjustable(model)
    aims = classifier.aims.changed(model.labels, options)
    aims.refuse_idle(options)
    return replace(model, classifier=classifier.adjusted(aims, curves))


def with_probabilities(model: Model) -> Model:
    """A model whose scores are those that its curves are of."""
    return replace(model, classifier=replace(adjustable(model), is_dmbrc=False), ancestry=None)


def recut(model: Model, step: Step) -> Model:
    """What fitting `step` would give, from another that `uses_the_plain_blend`."""
    is_dmbrc = step.name == "dmbrc"
    aims, _ = Aims.from_options(model.labels, step.options, is_dmbrc)
    classifier = replace(adjustable(model), is_dmbrc=is_dmbrc).adjusted(aims)
    return replace(model, method=str(step), classifier=classifier)
