"""From the results of a study to which method is best, and whether that is more than noise."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.evaluation.significance import (
    Pair,
    RankAnalysis,
    complete_table,
    corrected_t_tests,
    rank_analysis,
)
from mlimb_cli.evaluation.study import Result


class Lead(NamedTuple):
    """The best method on one data set, against each of the others."""

    dataset: str
    best: str
    tests: list[Pair]


class Comparison(NamedTuple):
    metric: str
    results: list[Result]
    leads: list[Lead]
    ranking: RankAnalysis | None  # If there are several cases.
    best: str | None  # A method, or a treatment if the suite is blocked.
    winner: str | None  # The best, if its lead over every other one is more than noise.

    def table(self, metric: str | None = None) -> dict[str, dict[str, float]]:
        """For each data set, each method's mean; NaN where it failed."""
        table: dict[str, dict[str, float]] = {}
        for result in self.results:
            table.setdefault(result.dataset, {})[result.method] = _score(
                result, metric or self.metric
            )
        return table


def _score(result: Result, metric: str) -> float:
    return np.nan if result.metrics is None else result.metrics[metric]


def _lead(results: list[Result], metric: str, folds: int) -> Lead | None:
    scored = [result for result in results if not np.isnan(_score(result, metric))]
    if not scored:
        return None
    best = (min if METRICS[metric][1] else max)(scored, key=lambda result: _score(result, metric))
    if best.fixed_split:  # Other seeds on the same rows say nothing of other rows.
        return Lead(best.dataset, best.method, [])
    by_fold = {r.method: np.array([fold[metric] for fold in r.folds]) for r in scored}
    return Lead(best.dataset, best.method, corrected_t_tests(by_fold, best.method, folds))


def winner_of(leads: list[Pair]) -> str | None:
    return leads[0].a if leads and all(pair.significant for pair in leads) else None


def ranked(results: list[Result], metric: str, blocked: bool = False) -> RankAnalysis | None:
    """With `blocked`, a method is named `BLOCK/TREATMENT` and the treatments are ranked."""
    cells = []
    for result in results:
        block, _, treatment = result.method.partition("/") if blocked else ("", "", result.method)
        cells.append(((result.case, block), treatment, _score(result, metric)))
    names, table = complete_table(cells)
    return rank_analysis(table, names, METRICS[metric][1]) if min(table.shape) > 1 else None


def compare(results: list[Result], metric: str, folds: int, blocked: bool = False) -> Comparison:
    by_dataset: dict[str, list[Result]] = {}
    for result in results:
        by_dataset.setdefault(result.dataset, []).append(result)
    leads = [lead for own in by_dataset.values() if (lead := _lead(own, metric, folds))]
    if ranking := ranked(results, metric, blocked):
        return Comparison(metric, results, leads, ranking, ranking.best, winner_of(ranking.leads))
    if len(by_dataset) == 1 and leads:
        return Comparison(metric, results, leads, None, leads[0].best, winner_of(leads[0].tests))
    return Comparison(metric, results, leads, None, None, None)
