"""Pages about one model: `train`, `adjust`, `info` and `evaluate`."""

import json
import math
from collections import Counter
from typing import Any

from mlimb_cli.cli.render.data_views import outcome_lines
from mlimb_cli.cli.render.page import Bar, Cell, Page, Strong, Table
from mlimb_cli.cli.render.text import number
from mlimb_cli.errors import counted, listed, shown
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.measures.verdict import FEW_POSITIVES
from mlimb_cli.recipes.options import flag

_HEADLINE = ("psi", "mean_risk", "hamming", "subset01", "f1")
_FIRST_SCREEN = (
    *_HEADLINE,
    "psi_noise",
    "worst_risk",
    "accuracy",
    "precision",
    "recall",
    "micro_f1",
    "macro_f1",
    "macro_auc",
    "average_precision",
    "ranking_precision",
)
_TEXT_WIDTH = 150
_NOISY = 0.2  # Below this precision, a user should be told what balance costs.
_NOTICED = 0.01  # The share of rows from which a label's false alarms make a good example.


def _in_plain_figures(summary: dict[str, Any]) -> Page:
    """What the rules will do to new rows."""
    labels = [label for label in summary["per_label"] if label["flagged"] > 0]
    if not labels:
        return []
    given = sum(label["flagged"] for label in labels)
    right = sum(label["flagged"] * label["precision"] for label in labels) / given
    page: Page = [f"Expect {given:.2g} labels on a new row, of which {right:.0%} are right."]
    noticed = [label for label in labels if label["flagged"] >= _NOTICED] or labels
    worst = min(noticed, key=lambda label: label["precision"])
    if worst["rule"] == "balance" and worst["precision"] < _NOISY:
        page.append(
            f"{shown(worst['name'])} will be raised on {worst['flagged']:.0%} of rows, rightly in "
            f"{worst['precision']:.1%} of those. For fewer false alarms, run `mlimb adjust` with "
            "--threshold f1 or --threshold precision=P."
        )
    return page


def decision_page(summary: dict[str, Any], per_label: bool, *last: str) -> Page:
    page: Page = (
        [f"The scorer blends: {', '.join(summary['members'])}."] if summary["members"] else []
    )
    labels = sorted(summary["per_label"], key=lambda label: -(label["positives"] or 0))
    if labels[0]["rule"] is None:
        return [*page, *last]
    columns = {"cut": "Cut", "fnr": "FNR", "fpr": "FPR", "precision": "Precision", "f1": "F1"}
    if not summary["adjustable"]:
        columns = {"prior": "Least fav. prior", "fnr": "FNR", "fpr": "FPR"}
    rows: list[list[Cell]] = [
        [label["name"], number(label["positives"]), label["rule"]]
        + [number(label[key]) for key in columns]
        for label in labels
    ]
    title = "Held-out rates" if summary["held_out"] else "Training rates"
    page.append(
        Table(title, ["Label", "Positives", "Rule", *columns.values()], rows, not per_label)
    )
    if summary["confidence"]:
        page.append(f"Floors are set with confidence {summary['confidence']}.")
    return [*page, *_in_plain_figures(summary), *last]


def _text_lines(summary: dict[str, Any]) -> Page:
    page: Page = [
        f"{shown(text['name'])} is text, learnt by its {text['by']} "
        f"({counted(text['terms'], 'term')})."
        for text in summary["texts"]
    ]
    if encoder := summary["encoder"]:
        revision = f" at revision {encoder['revision'][:12]}" if encoder["revision"] else ""
        page.append(f"Texts are embedded by {shown(encoder['name'], 200)}{revision}.")
    return page


def info_page(summary: dict[str, Any], per_label: bool) -> Page:
    labels = [label["name"] for label in summary["per_label"]]
    features = [feature["name"] for feature in summary["features"]]
    page: Page = [
        Strong(f"{summary['model']}: {summary['method']}"),
        f"{counted(summary['labels'], 'label')}: {listed(labels)}.",
        f"{counted(len(features), 'feature')}: {listed(features, 12)}.",
        *_text_lines(summary),
    ]
    if summary["reading"]:
        settings = (f"{flag(name)} {json.dumps(v)}" for name, v in summary["reading"].items())
        page.append(f"Tables are read with: {', '.join(settings)}.")
    if summary["group"]:
        page.append(f"Rows were held out by {shown(summary['group'])}.")
    page += decision_page(summary, per_label)
    if summary["unmet"]:
        page.append(f"The floor cannot be promised for {listed(summary['unmet'])}.")
    if not summary["adjustable"]:
        page.append("It keeps no held-out curves, so it cannot be adjusted.")
    return page


def training_page(summary: dict[str, Any], per_label: bool) -> Page:
    sizes = ", ".join(counted(summary[f"{noun}s"], noun) for noun in ("row", "feature", "label"))
    page: Page = [
        *outcome_lines(summary["resampling"]),
        Strong(f"Trained {summary['method']} on {sizes}."),
        *_text_lines(summary),
        *decision_page(summary, per_label),
    ]
    if summary["per_label"][0]["rule"] and (few := summary["few_positives"]):
        page.append(
            f"Too few positives (under {FEW_POSITIVES}) to estimate error rates: {listed(few)}."
        )
    if summary["constant"]:
        page.append(f"One class only, which is always predicted: {listed(summary['constant'])}.")
    if summary["left_out"]:
        page.append(
            f"Left out as identifiers, paths, giveaways or ignored: {listed(summary['left_out'])}. "
            "To learn from a column of strings, pass --text NAME."
        )
    if summary["group"]:
        page.append(f"Rows were held out by {listed([summary['group']])}.")
    if summary["heavy_tailed"]:
        page.append(f"Heavy-tailed, so learnt by rank: {listed(summary['heavy_tailed'])}.")
    if summary["words"]:
        page.append(f"{summary['words']:,} mostly-zero features were weighted as words, by TF-IDF.")
    return [*page, f"Wrote {summary['model']}."]


def tuning_lines(chosen: list[str], lead: str = "") -> Page:
    if not chosen:
        return []
    counts = (f"{spec} in {counted(n, 'fold')}" for spec, n in Counter(chosen).most_common())
    return [
        f"{lead}tuning chose {'; '.join(counts)}." if lead else f"Tuning chose {'; '.join(counts)}."
    ]


def mistakes_page(mistakes: list[Any]) -> Page:
    """Each takes two lines if it has a text, which a table would have to cut."""
    page: Page = [Strong("The most confident mistakes" if mistakes else "There are no mistakes.")]
    for row, id, label, kind, score, text in mistakes:
        place = f"Row {row:,}" + (f" ({id})" if id else "")
        page.append(f"{place}: {kind} on {shown(label)}, with the score {number(score)}")
        if text:
            page.append(f"  {shown(' '.join(text.split()), _TEXT_WIDTH)}")
    return page


def evaluation_page(
    title: str, result: Any, per_label: bool, all_metrics: bool, skips_empty: bool
) -> Page:
    """`result` is an Evaluation or a CrossValidation."""
    columns = {"Value": result.metrics}
    if hasattr(result, "pooled"):
        columns = {"Mean": result.metrics, "Std": result.std, "Pooled": result.pooled}
    rows: list[list[Cell]] = [
        [
            (Strong if key in _HEADLINE else str)(text)
            for text in (name, *(number(c[key]) for c in columns.values()))
        ]
        for key, (name, _) in METRICS.items()
        if all_metrics or key in _FIRST_SCREEN
    ]
    labels = sorted(result.per_label, key=lambda label: -label.positives)
    rates: list[list[Cell]] = [
        [
            label.name,
            number(label.positives),
            number(label.f1),
            number(label.fnr),
            Bar(label.fnr, "yellow"),
            number(label.fpr),
            Bar(label.fpr),
        ]
        for label in labels
    ]
    page: Page = [
        Table(title, ["Metric", *columns], rows),
        Table("", ["Label", "Positives", "F1", "FNR", "", "FPR", ""], rates, brief=not per_label),
    ]
    if undefined := [label.name for label in labels if math.isnan(label.fnr + label.fpr)]:
        page.append(
            f"No positives or no negatives, so left out of psi, the risks and "
            f"{'the macro averages' if skips_empty else 'macro AUC'}: {listed(undefined, 12)}."
        )
    return page + tuning_lines(getattr(result, "chosen", []))
