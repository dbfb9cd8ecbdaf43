"""Apply resamplers in turn, and record what each did."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlimb_cli.data.dataset import Dataset, Plan
from mlimb_cli.recipes.steps import Step
from mlimb_cli.training.scale import refuse_too_large


class Outcome(NamedTuple):
    method: str
    asked: int | None  # The budget in rows, if the method has one.
    added: int
    deleted: int
    stopped: str | None  # Why it fell short of the budget, or did nothing.


def _sizes(plan: Plan | None) -> tuple[int, int]:
    """The rows that it adds, and those that it deletes."""
    if plan is None:
        return 0, 0
    added, deleted = (0 if rows is None else len(rows) for rows in (plan.bases, plan.deleted))
    later = _sizes(plan.then)
    return added + later[0], deleted + later[1]


def resample(data: Dataset, steps: Sequence[Step], seed: int) -> tuple[Dataset, list[Outcome]]:
    outcomes = []
    for position, step in enumerate(steps):
        plan = Plan(stopped="there are no rows")
        if len(data):
            if not step.method.labels_only or step.name == "remedial":
                refuse_too_large(data, step.name)
            rng = np.random.default_rng([seed, position])
            plan = step.load()(data, rng, **step.options)
        added, deleted = _sizes(plan)
        stopped = plan.stopped
        if plan.asked == 0:
            stopped = (
                f"{step.options['percent']} percent of {len(data):,} rows is less than one row"
            )
        elif added + deleted == plan.asked:
            stopped = None
        outcomes.append(Outcome(str(step.name), plan.asked, added, deleted, stopped))
        data = data.apply(plan)
        settings = {name: value for name, value in step.options.items() if value is not None}
        record = {
            "method": str(step.name),
            **settings,
            "seed": seed,
            "added": added,
            "deleted": deleted,
        }
        steps_so_far = (*data.provenance.steps, record)
        data = replace(data, provenance=replace(data.provenance, steps=steps_so_far))
    return data, outcomes
