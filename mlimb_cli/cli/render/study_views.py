"""Pages for `compare`."""

import math
import os
from collections.abc import Sequence

from mlimb_cli.cli.render.model_views import tuning_lines
from mlimb_cli.cli.render.page import Best, Cell, Page, Strong, Table
from mlimb_cli.cli.render.text import number, p_value
from mlimb_cli.errors import counted, listed
from mlimb_cli.evaluation.comparison import Comparison, Lead, ranked
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.evaluation.significance import ALPHA, Pair, RankAnalysis
from mlimb_cli.evaluation.study import Result
from mlimb_cli.formats import AVERAGE_RANK, CASE
from mlimb_cli.formats.streams import split_name


def _figure(result: Result, metric: str) -> str:
    if result.metrics is None or result.std is None:
        return "failed"
    mean, deviation = result.metrics[metric], result.std[metric]
    return number(mean) + ("" if math.isnan(deviation) else f"±{number(deviation)}")


def _row(result: Result, metrics: Sequence[str], best: bool) -> list[Cell]:
    if result.metrics is None or result.std is None:
        return [result.method, "failed", *[""] * len(metrics)]
    cells = [_figure(result, key) for key in metrics]
    name, first = (
        (Strong(f"{result.method} *"), Strong(cells[0])) if best else (result.method, cells[0])
    )
    return [name, first, *cells[1:], number(result.seconds, 1)]


def _lead_line(tests: Sequence[Pair], test: str) -> str:
    close = [pair.b for pair in tests if not pair.significant]
    if close:
        return f"Its lead over {listed(close)} could be noise ({test}, p >= {ALPHA})."
    return f"Its lead is more than noise ({test}, p < {ALPHA})."


def _dataset_page(results: list[Result], lead: Lead | None, metrics: Sequence[str]) -> Page:
    rows = [_row(result, metrics, bool(lead and lead.best == result.method)) for result in results]
    page: Page = [Table(results[0].dataset, ["Method", *metrics, "Seconds"], rows)]
    if lead and lead.tests:
        page.append(f"* Best by {metrics[0]}. {_lead_line(lead.tests, 'corrected t-test')}")
    for result in results:
        page += tuning_lines(result.chosen, f"{result.method}: ")
    return page


def _with_best(cells: list[str], values: list[float], lower_is_better: bool) -> list[Cell]:
    known = [value for value in values if not math.isnan(value)]
    best = (min if lower_is_better else max)(known, default=None)
    return [Best(cell) if v == best else cell for cell, v in zip(cells, values, strict=True)]


def _ranks_row(comparison: Comparison, metric: str, methods: list[str]) -> list[float] | None:
    ranking = ranked(comparison.results, metric)
    return [ranking.ranks.get(method, math.nan) for method in methods] if ranking else None


def paper_table(comparison: Comparison, metric: str) -> Table:
    """Data sets by methods."""
    table, names = comparison.table(metric), _short_names(comparison)
    methods = list(next(iter(table.values())))
    rows: list[list[Cell]] = []
    for dataset, means in table.items():
        cells = [_figure(own, metric) for own in comparison.results if own.dataset == dataset]
        rows.append([names[dataset], *_with_best(cells, list(means.values()), METRICS[metric][1])])
    if ranks := _ranks_row(comparison, metric, methods):
        rows.append([AVERAGE_RANK, *_with_best([number(rank, 2) for rank in ranks], ranks, True)])
    return Table(metric, ["Data set", *methods], rows)


def paper_rows(comparison: Comparison) -> list[dict[str, object]]:
    """The same for CSV. The first column is named for the metric."""
    metric, table, names = comparison.metric, comparison.table(), _short_names(comparison)
    rows: list[dict[str, object]] = [{metric: names[own], **table[own]} for own in table]
    methods = list(next(iter(table.values())))
    if ranks := _ranks_row(comparison, metric, methods):
        rows.append({metric: AVERAGE_RANK, **dict(zip(methods, ranks, strict=True))})
    cases = {names[result.dataset]: names[result.case] for result in comparison.results}
    if len(set(cases.values())) < len(cases):
        rows = [row | {CASE: cases.get(str(row[metric]), "")} for row in rows]
    return rows


def _short_names(comparison: Comparison) -> dict[str, str]:
    """Without folders and suffixes, if that keeps them apart."""
    stems = {
        r.dataset: r.dataset if r.fixed_split else split_name(r.dataset)[0]
        for r in comparison.results
    }
    short = {dataset: os.path.basename(stem) for dataset, stem in stems.items()}
    return short if len(set(short.values())) == len(short) else {own: own for own in short}


def ranking_page(ranking: RankAnalysis) -> Page:
    order = sorted(ranking.ranks, key=ranking.ranks.__getitem__)
    test, best = "Wilcoxon" if ranking.wilcoxon else "Shaffer", ranking.best
    columns = {f"{test} p": ranking.leads} | ({"Holm p": ranking.holm} if ranking.holm else {})
    against = [{pair.b: p_value(pair.adjusted_p) for pair in own} for own in columns.values()]
    rows: list[list[Cell]] = [
        [
            Strong(f"{name} *") if name == best else name,
            number(ranking.ranks[name]),
            *(column.get(name, "") for column in against),
        ]
        for name in order
    ]
    title = f"Average ranks over {counted(ranking.cases, 'case')}"
    page: Page = [Table(title, ["Method", "Rank", *columns], rows)]
    if friedman := ranking.friedman:
        differ = "the methods differ" if friedman["p"] < ALPHA else "all differences could be noise"
        page.append(
            f"Friedman's statistic {friedman['statistic']:.3f}, "
            f"p {p_value(friedman['p'])}: {differ}."
        )
    page.append(f"* Best. {_lead_line(ranking.leads, test)}")
    if ranking.holm:
        page.append("Holm's p holds only if that method was your control before the results came.")
    pairs: list[list[Cell]] = [
        [f"{pair.a} > {pair.b}", number(pair.statistic, 2), p_value(pair.adjusted_p)]
        for pair in ranking.shaffer
        if pair.significant
    ]
    if pairs:
        page.append(Table("Pairs that differ", ["Better > worse", "z", "Shaffer p"], pairs))
    elif ranking.shaffer:
        page.append("No pair differs by Shaffer's procedure.")
    return page


def comparison_page(comparison: Comparison, metrics: Sequence[str], tabled: Sequence[str]) -> Page:
    """`metrics` are each data set's columns, the one that ranks first. The `tabled` get a table."""
    leads = {lead.dataset: lead for lead in comparison.leads}
    page: Page = []
    for dataset in dict.fromkeys(result.dataset for result in comparison.results):
        own = [result for result in comparison.results if result.dataset == dataset]
        page += _dataset_page(own, leads.get(dataset), metrics)
    if len(comparison.table()) > 1:
        page += [paper_table(comparison, metric) for metric in tabled]
    return page + (ranking_page(comparison.ranking) if comparison.ranking else [])
