"""Pages for `compare`."""

from collections.abc import Sequence

from mlimb_cli.cli.render.page import Cell, Page, Strong, Table
from mlimb_cli.cli.render.text import number, p_value
from mlimb_cli.errors import counted, listed
from mlimb_cli.evaluation.comparison import Comparison, Lead
from mlimb_cli.evaluation.significance import ALPHA, Pair, RankAnalysis
from mlimb_cli.evaluation.study import Result


def _row(result: Result, metrics: Sequence[str], best: bool) -> list[Cell]:
    if result.metrics is None or result.std is None:
        return [result.method, "failed", *[""] * len(metrics)]
    cells = [f"{number(result.metrics[key])}±{number(result.std[key])}" for key in metrics]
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
    return page


def ranking_page(ranking: RankAnalysis) -> Page:
    order = sorted(ranking.ranks, key=ranking.ranks.__getitem__)
    tests = [ranking.wilcoxon] if ranking.wilcoxon else ranking.holm
    best, against = tests[0].a, {pair.b: p_value(pair.adjusted_p) for pair in tests}
    rows: list[list[Cell]] = [
        [
            Strong(f"{name} *") if name == best else name,
            number(ranking.ranks[name]),
            against.get(name, ""),
        ]
        for name in order
    ]
    test = "Wilcoxon" if ranking.wilcoxon else "Holm"
    title = f"Average ranks over {counted(ranking.cases, 'case')}"
    page: Page = [Table(title, ["Method", "Rank", f"{test} p"], rows)]
    if friedman := ranking.friedman:
        differ = "the methods differ" if friedman["p"] < ALPHA else "all differences could be noise"
        page.append(
            f"Friedman's statistic {friedman['statistic']:.3f}, "
            f"p {p_value(friedman['p'])}: {differ}."
        )
    page.append(f"* Best. {_lead_line(tests, test)}")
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


def comparison_page(comparison: Comparison, metrics: Sequence[str]) -> Page:
    """`metrics` are the columns, the one that ranks first."""
    leads = {lead.dataset: lead for lead in comparison.leads}
    page: Page = []
    for dataset in dict.fromkeys(result.dataset for result in comparison.results):
        own = [result for result in comparison.results if result.dataset == dataset]
        page += _dataset_page(own, leads.get(dataset), metrics)
    return page + (ranking_page(comparison.ranking) if comparison.ranking else [])
