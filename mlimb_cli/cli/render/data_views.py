"""Pages about data: `measure`, `resample` and `split`."""

import os
from collections.abc import Sequence
from typing import Any

from mlimb_cli.cli.render.page import Bar, Cell, Page, Strong, Table
from mlimb_cli.cli.render.text import number
from mlimb_cli.errors import counted, listed
from mlimb_cli.measures.summary import Measures
from mlimb_cli.measures.verdict import advice, verdict

_TITLES = {
    "rows": "Rows",
    "features": "Features",
    "labels": "Labels",
    "labelsets": "Labelsets",
    "single_labelsets": "Singles",
    "cardinality": "Cardinality",
    "density": "Density",
    "tcs": "TCS",
    "max_ir": "MaxIR",
    "mean_ir": "MeanIR",
    "cvir": "CVIR",
    "mean_imr": "MeanImR",
    "scumble": "SCUMBLE",
    "scumble_cv": "SCUMBLE CV",
}
_SHAPE, _IMBALANCE = list(_TITLES)[:8], list(_TITLES)[8:]


def _figures(m: Measures, keys: Sequence[str]) -> list[Cell]:
    return [number(getattr(m, key), 4 if key in _IMBALANCE else 3) for key in keys]


def _label_table(m: Measures, everything: bool, title: str = "") -> Table:
    labels = sorted(m.per_label, key=lambda label: -label.count)
    unknown = any(label.unknown for label in labels)
    rows: list[list[Cell]] = [
        [
            label.name,
            number(label.count),
            *([number(label.unknown)] if unknown else []),
            number(label.irlbl, 2),
            "yes" if label.minority else "",
            Bar(label.count / max(1, labels[0].count), "yellow" if label.minority else "cyan"),
        ]
        for label in labels
    ]
    header = ["Label", "Count", *(["Unknown"] if unknown else []), "IRLbl", "Minority", ""]
    return Table(title, header, rows, brief=not everything)


def _unused(m: Measures) -> list[str]:
    names = [label.name for label in m.per_label if not label.count]
    return [f"No positives, so left out of the ratios: {listed(names, 12)}."] if names else []


def one_file(m: Measures, per_label: bool) -> Page:
    return [
        Table(m.file, [_TITLES[key] for key in _SHAPE], [_figures(m, _SHAPE)]),
        Table("", [_TITLES[key] for key in _IMBALANCE], [_figures(m, _IMBALANCE)]),
        _label_table(m, per_label),
        *_unused(m),
        Strong(verdict(m)),
    ]


def several_files(measures: Sequence[Measures], per_label: bool) -> Page:
    folders = {os.path.dirname(m.file) for m in measures}
    folder = folders.pop() if len(folders) == 1 else ""
    rows: list[list[Cell]] = [
        [
            os.path.basename(m.file) if folder else m.file,
            *_figures(m, ["rows", "labels"]),
            *(number(value, 2) for value in (m.cardinality, m.max_ir, m.mean_ir, m.cvir)),
            "yes" if m.imbalanced else "no",
        ]
        for m in measures
    ]
    header = ["File", "Rows", "Labels", "Card.", "MaxIR", "MeanIR", "CVIR", "Imbal."]
    page: Page = [Table(folder, header, rows)]
    page += [f"{m.file}: {line}" for m in measures for line in _unused(m)]
    return page + [_label_table(m, True, m.file) for m in measures if per_label]


def measures_page(
    measures: Sequence[Measures], extras: Sequence[dict[str, Any]], per_label: bool
) -> Page:
    page = (
        one_file(measures[0], per_label)
        if len(measures) == 1
        else several_files(measures, per_label)
    )
    for m, extra in zip(measures, extras, strict=True):
        for key, title in (
            ("top_labelsets", "Commonest labelsets"),
            ("cooccurrence", "Commonest pairs"),
        ):
            rows: list[list[Cell]] = [
                [
                    ", ".join(item["labels"]) or "(no label)",
                    number(item["count"]),
                    f"{item['count'] / m.rows:.1%}",
                ]
                for item in extra.get(key, ())
            ]
            if key in extra:
                page.append(Table(f"{title} in {m.file}", ["Labels", "Rows", "Share"], rows))
    return page + [advice(m) for m in measures if len(measures) == 1]


def outcome_lines(outcomes: Sequence[Any]) -> Page:
    """What each resampler was asked for, what it did, and why it stopped."""
    lines: Page = []
    for method, asked, added, deleted, stopped in outcomes:
        if not added + deleted:
            done = f"changed nothing: {stopped}" if stopped else "added and deleted no rows"
            lines.append(Strong(f"{method} {done}."))
            continue
        changes = {"added": added, "deleted": deleted}
        done = " and ".join(f"{verb} {counted(n, 'row')}" for verb, n in changes.items() if n)
        lines.append(
            Strong(f"{method} {done}" + ("." if asked is None else f" of {asked:,} asked for."))
        )
        lines += [f"It stopped early: {stopped}."] if stopped else []
    return lines


def resampling_page(outcomes: Sequence[Any], before: Measures, after: Measures) -> Page:
    keys = ["rows", "labelsets", "cardinality", "max_ir", "mean_ir", "cvir", "scumble"]
    rows: list[list[Cell]] = [
        ["Before", *_figures(before, keys)],
        ["After", *_figures(after, keys)],
    ]
    return [
        *outcome_lines(outcomes),
        Table("", ["", *(_TITLES[key] for key in keys)], rows),
        f"Wrote {after.file}.",
    ]


def split_page(parts: Sequence[dict[str, Any]]) -> Page:
    rows: list[list[Cell]] = [
        [part["file"], number(part["rows"]), f"{part['share']:.1%}", number(len(part["lacks"]))]
        for part in parts
    ]
    return [
        Table("", ["Part", "Rows", "Share", "Labels lacking"], rows),
        *(f"{p['part']} has no positives of {listed(p['lacks'])}." for p in parts if p["lacks"]),
    ]
