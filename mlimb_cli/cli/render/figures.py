"""Figures, drawn without pyplot so that no window system is needed."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from mlimb_cli.cli.render.text import printable
from mlimb_cli.data.labels import Labels
from mlimb_cli.measures.combinations import cooccurrence
from mlimb_cli.measures.summary import Measures

if TYPE_CHECKING:
    from mlimb_cli.decisions.curves import Curves
    from mlimb_cli.evaluation.comparison import Comparison
    from mlimb_cli.evaluation.significance import RankAnalysis

_BLUE, _ORANGE, _GREY = "#0072b2", "#e69f00", "#999999"  # Distinct to colour-blind readers.
_MOST_NAMED = 60  # With more labels, names would be unreadable, so they are drawn by rank.
_MOST_IN_MATRIX = 30
_MOST_CURVES = 10
_STYLE: Any = {
    "text.parse_math": False,  # A label named $x^$ is text.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mlimb",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "legend.frameon": False,
}
_NO_DATE: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}

Series = tuple[str, str, Any]  # A name, a colour, and a value for each label.


def rendered(draw: Callable[[], Figure], format: str) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        content = io.BytesIO()
        draw().savefig(content, format=format, dpi=150, metadata=_NO_DATE[format])
    return content.getvalue()


def _short(text: str, width: int = 36) -> str:
    text = printable(text)
    return text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-width // 2 :]}"


def _height(labels: int, series: int = 1) -> float:
    return 1.3 + labels * (0.13 + 0.06 * series) if labels <= _MOST_NAMED else 4


def _panels(heights: Sequence[float]) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(8, sum(heights)), layout="constrained")
    return figure, list(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])


def _by_label(
    axes: Axes,
    title: str,
    names: Sequence[str],
    series: Sequence[Series],
    unit: str,
    overlaid: bool = False,
) -> None:
    """Labels in the order given, commonest first: as named bars, or as points if they are many."""
    at = np.arange(len(names))
    for i, (name, colour, values) in enumerate(series):
        if len(names) > _MOST_NAMED:
            axes.plot(at + 1, values, ".", color=colour, label=name, markersize=4, clip_on=False)
        else:
            width = 0.8 if overlaid else 0.8 / len(series)
            shift = 0 if overlaid else (i + 0.5) * width - 0.4
            axes.barh(at + shift, values, width, color=colour, label=name)
    if len(names) > _MOST_NAMED:
        axes.set(xlabel=f"{len(names):,} labels, commonest first", ylabel=unit)
        if unit == "Rows":
            axes.set_yscale("symlog", linthresh=1, linscale=0.3)
            axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.set_ylim(bottom=0)
    else:
        axes.set_yticks(at, [_short(name) for name in names])
        axes.set(xlabel=unit, ylim=(len(names) - 0.4, -0.6))
    axes.grid(axis="y" if len(names) > _MOST_NAMED else "x", color="#e5e5e5")
    axes.set_title(_short(title, 60))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def frequencies(measures: Sequence[Measures]) -> Figure:
    figure, panels = _panels([_height(m.labels) for m in measures])
    for axes, m in zip(panels, measures, strict=True):
        labels = sorted(m.per_label, key=lambda label: -label.count)
        series = [
            (name, colour, [label.count if label.minority == rare else np.nan for label in labels])
            for name, colour, rare in (("majority", _BLUE, False), ("minority", _ORANGE, True))
        ]
        _by_label(axes, m.file, [label.name for label in labels], series, "Rows", overlaid=True)
    return figure


def before_and_after(before: Measures, after: Measures) -> Figure:
    figure, (axes,) = _panels([_height(before.labels, 2)])
    order = np.argsort([-label.count for label in before.per_label], kind="stable")
    series = [
        (f"{name}\nMeanIR {m.mean_ir:.2f}", colour, [m.per_label[j].count for j in order])
        for name, colour, m in (("before", _GREY, before), ("after", _BLUE, after))
    ]
    _by_label(axes, before.file, [before.per_label[j].name for j in order], series, "Rows")
    return figure


def error_rates(title: str, per_label: Sequence[Any]) -> Figure:
    figure, (axes,) = _panels([_height(len(per_label), 2)])
    labels = sorted(per_label, key=lambda label: -label.positives)
    series = [
        ("FNR", _ORANGE, [label.fnr for label in labels]),
        ("FPR", _BLUE, [label.fpr for label in labels]),
    ]
    _by_label(axes, title, [label.name for label in labels], series, "Error rate")
    return figure


def label_curves(curves: "Curves", per_label: Sequence[dict[str, Any]]) -> Figure:
    """The commonest labels' held-out curves, with a dot at each cut."""
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    errors, trade = figure.subplots(1, 2)
    order = [j for j in np.argsort(-curves.rows, kind="stable").tolist() if curves.varies(j)]
    for j in order[:_MOST_CURVES]:
        curve, at = curves.curve(j), per_label[j]
        fpr, fnr, hits, alarms = (
            own[curve.first :] for own in (curve.fpr, curve.fnr, curve.hits, curve.alarms)
        )
        (line,) = errors.plot(fpr, fnr, label=" " + _short(at["name"], 24))
        colour, flagged = line.get_color(), hits + alarms > 0
        trade.plot(1 - fnr[flagged], hits[flagged] / (hits + alarms)[flagged], color=colour)
        errors.plot(at["fpr"], at["fnr"], "o", color=colour)
        trade.plot(1 - at["fnr"], at["precision"], "o", color=colour)
    errors.set(xlabel="False positive rate", ylabel="False negative rate")
    trade.set(xlabel="Recall", ylabel="Precision")
    which = f", the {_MOST_CURVES} commonest labels" if len(order) > _MOST_CURVES else ""
    figure.suptitle(f"Held-out curves and cuts{which}")
    if order:
        figure.legend(loc="outside right center")
    return figure


def cooccurring(name: str, labels: Labels, names: Sequence[str]) -> Figure:
    top = np.argsort(-labels.counts, kind="stable")[:_MOST_IN_MATRIX]
    together = cooccurrence(labels)[top][:, top].toarray()
    figure, (axes,) = _panels([min(7.5, 3.5 + 0.2 * len(top))])
    scale = LogNorm(1, max(2, together.max()))
    image = axes.imshow(np.ma.masked_equal(together, 0), cmap="YlGnBu", norm=scale)
    shown = [_short(names[j], 24) for j in top]
    axes.set_xticks(range(len(top)), shown, rotation=90)
    axes.set_yticks(range(len(top)), shown)
    which = "" if len(top) == labels.width else f", the {len(top)} commonest labels"
    figure.suptitle(f"Co-occurrence in {_short(name)}{which}")
    bar = figure.colorbar(image, label="Rows with both labels", shrink=0.7, format="{x:,.0f}")
    bar.minorticks_off()
    return figure


def method_scores(comparison: "Comparison") -> Figure:
    """For a single data set, where there is nothing to rank over."""
    results = [(r.method, r.metrics, r.std) for r in comparison.results if r.metrics and r.std]
    figure, (axes,) = _panels([1.3 + 0.3 * len(results)])
    for at, (name, mean, deviation) in enumerate(results):
        colour = _ORANGE if name == comparison.best else _BLUE
        axes.errorbar(
            mean[comparison.metric], at, xerr=deviation[comparison.metric], fmt="o", color=colour
        )
    axes.set_yticks(range(len(results)), [_short(name, 48) for name, _, _ in results])
    axes.set(
        xlabel=f"{comparison.metric}: mean and deviation over folds",
        ylim=(len(results) - 0.4, -0.6),
    )
    axes.set_title(_short(comparison.results[0].dataset, 60))
    axes.grid(axis="x", color="#e5e5e5")
    return figure


def _cliques(ranking: "RankAnalysis", order: list[str]) -> list[tuple[int, int]]:
    """The longest runs of methods within which no pair differs."""
    pairs = [ranking.wilcoxon] if ranking.wilcoxon else ranking.shaffer
    differ = {frozenset(pair[:2]) for pair in pairs if pair.significant}
    runs: list[tuple[int, int]] = []
    for first in range(len(order)):
        last = first
        while last + 1 < len(order) and not any(
            {name, order[last + 1]} in differ for name in order[first : last + 1]
        ):
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs


def critical_difference(ranking: "RankAnalysis") -> Figure:
    """Demsar's diagram. The ruler is Nemenyi's; Shaffer's procedure decides what a bar joins."""
    order = sorted(ranking.ranks, key=ranking.ranks.__getitem__)
    count, half = len(order), (len(order) + 1) // 2
    ranks, runs = [ranking.ranks[name] for name in order], _cliques(ranking, order)
    top = 0.5 * len(runs) + 1
    figure, (axes,) = _panels([1.6 + 0.25 * (top + half)])
    for at, (name, rank) in enumerate(zip(order, ranks, strict=True)):
        on_left = at < half
        level = top + (at if on_left else count - 1 - at)
        edge = 1 + (count - 1) * (-0.03 if on_left else 1.03)
        axes.plot([rank, rank, edge], [0, level, level], color=_GREY, linewidth=1, clip_on=False)
        text = f" {_short(name)} ({rank:.2f}) "
        axes.text(edge, level, text, ha="right" if on_left else "left", va="center")
    for at, (first, last) in enumerate(runs):
        ends = [ranks[first], ranks[last]]
        axes.plot(ends, [0.5 * (at + 1)] * 2, color=_BLUE, linewidth=4, clip_on=False)
    gap = ranking.critical_difference
    ruler: dict[str, Any] = {
        "transform": axes.get_xaxis_transform(),
        "clip_on": False,
        "color": "black",
    }
    height = 1 + 1.6 / (top + half)
    axes.plot([1, min(1 + gap, count)], [height] * 2, marker="|", linewidth=1, **ruler)
    beyond = " (more than the whole scale)" if 1 + gap > count else ""
    axes.text(1, height + 0.3 / (top + half), f"CD = {gap:.2f}{beyond}", va="bottom", **ruler)
    axes.set(xlim=(1, count), ylim=(top + half - 0.5, 0), yticks=[])
    axes.set_xticks(range(1, count + 1, -(-count // 15)))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    title = f"Average rank over {ranking.cases} cases. A bar joins methods that do not differ."
    axes.set_title(title, size=10, y=height + 1.2 / (top + half))
    return figure
