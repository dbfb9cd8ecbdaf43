"""From the results of a study to which method is best, and whether that is more than noise."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.evaluation.significance import Pair, RankAnalysis, corrected_t_tests, rank_analysis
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


def _score(result: Result, metric: str) -> float:
    return np.nan if result.metrics is None else result.metrics[metric]


def _lead(results: list[Result], metric: str, folds: int) -> Lead | None:
    scored = [result for result in results if not np.isnan(_score(result, metric))]
    if not scored:
        return None
    best = (min if METRICS[metric][1] else max)(scored, key=lambda result: _score(result, metric))
    by_fold = {r.method: np.array([fold[metric] for fold in r.folds]) for r in scored}
    return Lead(best.dataset, best.method, corrected_t_tests(by_fold, best.method, folds))


def compare(results: list[Result], metric: str, folds: int, blocked: bool = False) -> Comparison:
    """With `blocked`, a method is named `BLOCK/TREATMENT` and the treatments are ranked."""
    by_dataset: dict[str, list[Result]] = {}
    cases: dict[tuple[str, str], dict[str, float]] = {}
    for result in results:
        by_dataset.setdefault(result.dataset, []).append(result)
        block, _, treatment = result.method.partition("/") if blocked else ("", "", result.method)
        cases.setdefault((result.dataset, block), {})[treatment] = _score(result, metric)
    leads = [lead for own in by_dataset.values() if (lead := _lead(own, metric, folds))]

    names = list(next(iter(cases.values())))
    table = np.array([[case[name] for name in names] for case in cases.values()])
    # Ranks need every method on every case. A method that never worked is dropped, not the cases.
    worked = ~np.isnan(table).all(axis=0)
    table = table[:, worked][~np.isnan(table[:, worked]).any(axis=1)]
    names = [name for name, kept in zip(names, worked, strict=True) if kept]
    if len(table) < 2 or len(names) < 2:
        only = leads[0].best if len(by_dataset) == 1 and leads else None
        return Comparison(metric, results, leads, None, only)
    ranking = rank_analysis(table, names, METRICS[metric][1])
    return Comparison(metric, results, leads, ranking, min(names, key=ranking.ranks.__getitem__))
