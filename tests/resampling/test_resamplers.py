"""The contract that every resampler meets, and the random methods against their definitions."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import arff as liac
import numpy as np
import pytest
from support import (
    CASES,
    MACHINES,
    REAL,
    TICKETS,
    arff,
    data_lines,
    generated,
    mlimb,
    needs_weka,
    read,
    real,
    resampled,
    result,
    same,
    weka_rows,
    write,
)

from mlimb_cli import as_dataset, load, measure
from mlimb_cli.core.matrices import dense, is_sparse
from mlimb_cli.evaluation.checks import check_files
from mlimb_cli.formats.files import write_dataset
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import Outputs
from mlimb_cli.formats.writing import Writing
from mlimb_cli.recipes.methods import RESAMPLERS
from mlimb_cli.resampling import by_label

METHODS = [*RESAMPLERS, "remedial+mlsmote", "mlsmote+mltl:scope=all", "mlsol+ml-ros+mlsmote"]
every_method = pytest.mark.parametrize("method", METHODS)


def written(data, path):
    with Outputs() as outputs:
        write_dataset(data, path, Writing(), outputs)
    return path


def lineage(data, lines):
    """Its provenance in terms of the rows' text, since equal rows cannot be told apart."""
    provenance = data.provenance
    copies = set(provenance.copies[0].tolist())
    return (
        Counter(lines[row] for row in np.flatnonzero(provenance.added_rows(len(data)))),
        Counter((lines[copy], lines[original]) for copy, original in provenance.copies.T),
        {
            (lines[child], lines[parent])
            for child, parents in provenance.parents_by_row().items()
            for parent in parents
            if child not in copies
        },
    )


def labels_only(y):
    return as_dataset(np.arange(len(y))[:, None], y)


@every_method
@pytest.mark.parametrize("seed", range(3))
def test_contract(method, seed):
    data = generated(seed, mixed=True, unknown=0.05 * (seed == 2))
    x, y = data.X.copy(), data.Y.copy()
    after, _ = resampled(data, method)
    same(data.X, x), same(data.Y, y)
    assert len(after) != len(data) and (after.labels.counts > 0).all()

    codes = np.nan_to_num(after.X[:, 3:])
    assert set(codes[:, 0]) <= {0, 1} and set(codes[:, 1]) <= {0, 1, 2, 3} and not (codes % 1).any()
    assert (np.nanmin(after.X, axis=0) >= np.nanmin(x, axis=0)).all()
    assert (np.nanmax(after.X, axis=0) <= np.nanmax(x, axis=0)).all()
    observed = slice(None) if after.provenance.added is None else ~after.provenance.added
    same(after.X[observed], x[after.source_rows()[observed]])

    again, _ = resampled(
        generated(seed, mixed=True, sparse=True, unknown=0.05 * (seed == 2)), method
    )
    assert is_sparse(again.X)
    same(again.X, after.X), same(again.Y, after.Y)


@pytest.mark.parametrize("method", [name for name in RESAMPLERS if name != "remedial"])
@pytest.mark.parametrize("percent", [0.5, 7, 29])
def test_no_method_exceeds_its_budget(method, percent):
    after, outcome = resampled(generated(rows=100), f"{method}:percent={percent}")
    changed = abs(len(after) - 100)
    assert changed == outcome.added + outcome.deleted <= int(percent)
    assert outcome.stopped or changed == outcome.asked > 0


@every_method
@pytest.mark.parametrize(
    "rows", ["", "1,0,1\n", "0,0,1\n0,0,1\n", "1,0,?\n1,0,?\n1,1,?\n", "?,?,1\n?,?,2\n"]
)
def test_tiny_and_degenerate_data(method, rows):
    data = read(arff(["x numeric"], rows))
    after, outcome = resampled(data, method)
    assert (after.labels.counts >= np.minimum(data.labels.counts, 1)).all()
    assert outcome.added or outcome.deleted or outcome.stopped


@every_method
@pytest.mark.parametrize("path", [MACHINES, TICKETS], ids=["dense", "sparse"])
def test_a_file_holds_what_the_plan_says(method, path):
    after, _ = resampled(load(path), method)
    again = load(written(after, "out.arff"))
    same(again.X, after.X), same(again.Y, after.Y)
    assert {line.startswith(b"{") for line in data_lines("out.arff")} == {path == TICKETS}
    assert again.provenance.steps == after.provenance.steps
    assert lineage(again, data_lines("out.arff")) == lineage(after, data_lines("out.arff"))


@every_method
def test_no_child_label_without_its_parent(method):
    y = generated().Y.copy()
    y[:, 0] |= y[:, 5]
    data = as_dataset(generated().X, y)
    after, _ = resampled(replace(data, schema=replace(data.schema, hierarchy={"y5": "y0"})), method)
    assert (after.Y[:, 0] >= after.Y[:, 5]).all()


def test_new_rows_keep_the_headers_spellings():
    header = (
        "@relation 't: -C 2'\n@attribute a {TRUE,FALSE}\n@attribute b {1,0}\n"
        "@attribute id string\n@attribute n integer\n@data\n"
    )
    rows = "".join(f"{{1 {int(i < 3)},2 'row {i}',3 {10 * i}}},{{2}}\n" for i in range(12))
    after = load(written(resampled(read(header + rows), "mlsmote")[0], "out.arff"))
    assert after.Y[12:].tolist() == [[1, 1]] * 3 and after.weights[12:].tolist() == [2] * 3
    assert after.column("id")[12:].tolist() == ["row 0", "row 1", "row 2"]


def test_rows_are_copied_and_seeds_decide_the_bytes():
    rows = ["1 0 1.50 % first", "1,0,2e0,", "  {0 1}", "1,1,'3',{2}"] + ["1,0,4"] * 6
    write("t.arff", arff(["x numeric"], "\n".join(rows)).replace("\n", "\r\n"))
    mlimb("resample", "t.arff", "-o", "out.arff")
    assert data_lines("out.arff") == [row.encode() for row in [*rows, rows[3]]]
    assert b"\r" not in Path("out.arff").read_bytes()
    assert '"method":"ml-ros","percent":10,"seed":0' in Path("out.arff").read_text()
    for name, seed, jobs in (("a", 1, 1), ("b", 1, 4), ("c", 2, 1)):
        mlimb(
            "resample",
            MACHINES,
            "-o",
            f"{name}.arff.gz",
            "--method",
            "mlsol",
            "--seed",
            seed,
            "--jobs",
            jobs,
        )
    a, b, c = (Path(f"{name}.arff.gz").read_bytes() for name in "abc")
    assert a == b != c


def test_summary():
    found = result("resample", MACHINES, "-o", "out.arff", "--percent", 90)
    assert (found["method"], found["asked"], found["before"]["rows"]) == ("ml-ros", 810, 900)
    assert (
        found["changed"] == len(data_lines("out.arff")) - 900 < 810 and "MeanIR" in found["stopped"]
    )
    assert found["after"] == result("measure", "out.arff")
    unique = CASES / "hierarchical-xml" / "hierarchical-xml.arff"
    done = mlimb("resample", unique, "-o", "same.arff", "--method", "lp-ros", "--percent", 50)
    assert "changed nothing: every labelset is unique" in done.out


def ratios(counts):
    return counts.max() / np.where(counts > 0, counts, np.nan)


class Scripted:
    """Picks each bag's first row, so that batching cannot change what is drawn."""

    def integers(self, sizes):
        return np.zeros_like(sizes)

    def shuffle(self, rows):
        rows[:] = rows[::-1].copy()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("percent", [5, 200])
def test_ml_ros_equals_the_plain_loop(seed, percent, monkeypatch):
    monkeypatch.setattr(by_label, "_BATCH_CELLS", 70)
    y = generated(seed, labels=10).Y.copy()
    y[:, 3] = 0  # Mulan gives such a label an empty bag.
    y[1:, 4], y[0, 4] = 0, seed % 2  # mldr.resampling never clones from a bag of one row.
    counts = y.sum(axis=0)
    mean = np.nanmean(ratios(counts))
    bags, clones = list(np.flatnonzero(ratios(counts) > mean)), []
    while bags and len(clones) < len(y) * percent // 100:
        bags.append(bags.pop(0))
        clones.append(np.flatnonzero(y[:, bags[-1]])[0])
        counts = counts + y[clones[-1]]
        bags = [bag for bag in bags if ratios(counts)[bag] > mean]
    assert by_label.ml_ros(labels_only(y), Scripted(), percent).bases.tolist() == sorted(clones)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("percent", [25, 95])
def test_ml_rus_equals_the_plain_loop(seed, percent, monkeypatch):
    monkeypatch.setattr(by_label, "_BATCH_CELLS", 70)
    y = generated(seed, labels=10).Y
    counts = y.sum(axis=0)
    mean, deleted = np.nanmean(ratios(counts)), []
    rare = protected = ratios(counts) > mean
    for row in reversed(range(len(y))):
        protected = protected | (ratios(counts) >= mean) | (counts <= 1)
        if len(deleted) < len(y) * percent // 100 and not y[row, protected].any():
            deleted.append(row)
            counts = counts - y[row]
    assert by_label.ml_rus(labels_only(y), Scripted(), percent).deleted.tolist() == deleted
    assert not y[deleted][:, rare].any()


@pytest.mark.parametrize(
    ("spec", "sizes", "expected"),
    [
        ("lp-rus:percent=20", [50, 27, 13, 5, 5], [37, 20, 13, 5, 5]),  # 27 passes on its share.
        ("lp-rus:percent=90", [50, 27, 13, 5, 5], [20, 20, 13, 5, 5]),
        ("lp-ros:percent=21", [50, 27, 17, 5, 1], [50, 27, 20, 14, 10]),
        ("lp-ros:percent=90", [50, 27, 17, 5, 1], [50, 27, 20, 20, 20]),
        ("lp-ros:percent=30", [3, 1, 1, 1, 1], [3, 2, 2, 1, 1]),  # A mean and shares below 2 and 1.
        ("lp-rus:percent=50", [4, 4, 4], [4, 4, 4]),
    ],
)
def test_lp_methods_share_the_budget(spec, sizes, expected):
    after, _ = resampled(labels_only(np.repeat(np.eye(len(sizes)), sizes, axis=0)), spec)
    assert sorted(after.labels.counts, reverse=True) == expected


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sign", [1, -1])
def test_lp_methods_equal_handing_out_one_row_at_a_time(seed, sign):
    data = generated(seed)
    before = Counter(map(bytes, data.Y))
    mean, sizes, moved = -(-len(data) // len(before)), Counter(before), Counter()
    for _ in range(len(data) // 4):
        if room := [key for key in sizes if sign * (mean - sizes[key]) > 0]:
            key = min(room, key=lambda key: (moved[key], sign * before[key]))
            sizes[key] += sign
            moved[key] += 1
    after, _ = resampled(data, f"lp-{'ros' if sign > 0 else 'rus'}:percent=25")
    found = Counter(map(bytes, after.Y))
    assert sorted((before[k], found[k]) for k in before) == sorted(
        (before[k], sizes[k]) for k in before
    )


@pytest.mark.parametrize("method", ["ml-ros", "ml-rus"])
def test_a_subset_is_resampled_by_position(method):
    subset = generated(rows=300).take(np.arange(299, 0, -3))
    after, _ = resampled(subset, method)
    expected, _ = resampled(as_dataset(subset.X, subset.Y), method)
    same(after.X, expected.X)


@pytest.mark.real_data
def test_published_row_counts():
    assert [len(resampled(real(name), "remedial")[0]) for name in ("yeast", "enron")] == [
        3234,
        2547,
    ]
    assert resampled(real("cal500"), "lp-ros")[1].added == 0
    assert resampled(real("Corel5k-sparse"), "lp-ros")[1].added == 500
    enron = real("enron")
    rare = [label.minority for label in measure(enron).per_label]
    assert resampled(enron, "ml-rus:percent=25")[0].labels.counts[rare].sum() == 75
    assert resampled(enron, "ml-ros:percent=25")[0].labels.counts.min() > enron.labels.counts.min()


@pytest.mark.real_data
@needs_weka
@pytest.mark.parametrize("name", ["yeast", "enron", "medical", "genbase"])
def test_other_tools_read_our_output(name):
    data = load(REAL / f"{name}.arff")
    results = {f"{method}.arff": resampled(data, method)[0] for method in RESAMPLERS}
    paths = [written(after, path) for path, after in results.items()]
    assert weka_rows(*paths) == [len(after) for after in results.values()]
    assert not any(
        report.faults for path in paths for report in check_files([path], Reading(), 1, False)
    )
    for path in ("ml-ros.arff", "lp-rus.arff", "mlsmote.arff"):
        with open(path) as file:
            table = np.array(liac.load(file, encode_nominal=True)["data"], float)
        same(table[:, data.schema.features], dense(results[path].X))
