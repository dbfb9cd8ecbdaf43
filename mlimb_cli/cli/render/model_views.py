"""Pages about one model: `train` and `evaluate`."""

import math
from typing import Any

from mlimb_cli.cli.render.data_views import outcome_lines
from mlimb_cli.cli.render.page import Bar, Cell, Page, Strong, Table
from mlimb_cli.cli.render.text import number
from mlimb_cli.errors import counted, listed
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.measures.verdict import FEW_POSITIVES

_HEADLINE = ("psi", "mean_risk", "hamming", "subset01", "f1")


def training_page(summary: dict[str, Any], per_label: bool) -> Page:
    sizes = ", ".join(counted(summary[f"{noun}s"], noun) for noun in ("row", "feature", "label"))
    page: Page = [
        *outcome_lines(summary["resampling"]),
        Strong(f"Trained {summary['method']} on {sizes}."),
    ]
    labels = sorted(summary["per_label"], key=lambda label: -label["positives"])
    if "prior" in labels[0]:
        rows: list[list[Cell]] = [
            [label["name"], *(number(label[key]) for key in ("positives", "prior", "fnr", "fpr"))]
            for label in labels
        ]
        where = "Held-out" if summary["held_out"] else "Training"
        header = ["Label", "Positives", "Least fav. prior", f"{where} FNR", f"{where} FPR"]
        page.append(Table("", header, rows, brief=not per_label))
        if few := summary["few_positives"]:
            page.append(
                f"Too few positives (under {FEW_POSITIVES}) to estimate error rates: {listed(few)}."
            )
    if summary["constant"]:
        page.append(f"One class only, which is always predicted: {listed(summary['constant'])}.")
    if summary["left_out"]:
        page.append(f"Left out as text, identifiers or ignored: {listed(summary['left_out'])}.")
    if summary["group"]:
        page.append(f"Rows were held out by {listed([summary['group']])}.")
    if summary["heavy_tailed"]:
        page.append(f"Heavy-tailed, so learnt by rank: {listed(summary['heavy_tailed'])}.")
    if summary["words"]:
        page.append(f"{summary['words']:,} mostly-zero features were weighted as words, by TF-IDF.")
    return [*page, f"Wrote {summary['model']}."]


def evaluation_page(title: str, result: Any, per_label: bool) -> Page:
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
            "No positives or no negatives, so left out of psi, the risks and the macro averages: "
            f"{listed(undefined, 12)}."
        )
    return page
