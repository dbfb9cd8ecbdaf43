import csv
import io
import json
import math

import numpy as np
import pytest
from scipy.stats import gmean
from support import (
    MACHINES,
    PUBLISHED,
    REAL,
    TICKETS,
    arff,
    generated,
    mlimb,
    real,
    result,
    write,
)

from mlimb_cli import load, measure
from mlimb_cli.measures.verdict import advice, verdict


@pytest.mark.real_data
@pytest.mark.parametrize("table", ["measures.json", "mldr-measures.json"])
def test_published_figures(table):
    for name, figures in json.loads((PUBLISHED / table).read_text()).items():
        found = measure(real(name.partition(".")[0]))._asdict()
        for key, printed in figures.items():
            decimals = 6 if table.startswith("mldr") else len(str(printed).partition(".")[2])
            assert round(found[key], decimals) == printed, (name, key)


@pytest.mark.real_data
def test_mean_imr_equals_mulans():
    found = [measure(load(REAL / f"{name}.arff")).mean_imr for name in ("yeast", "enron")]
    assert found == pytest.approx([8.954158, 136.867497], abs=5e-7)


@pytest.mark.parametrize("labels", [3, 32, 33, 70])
def test_against_the_definitions(labels):
    y = generated(labels, labels=labels).Y.copy()
    y[:, 1] = 0
    counts = y.sum(axis=0)
    ratios = {j: counts.max() / c for j, c in enumerate(counts) if c}
    by_row = [[ratios[j] for j in np.flatnonzero(row)] or [1] for row in y]
    scumble = np.array([1 - gmean(own) / np.mean(own) for own in by_row])
    m = measure(y)
    assert m.mean_ir == pytest.approx(np.mean(list(ratios.values())))
    assert m.cvir == pytest.approx(np.std(list(ratios.values()), ddof=1) / m.mean_ir)
    assert m.labelsets == len({tuple(row) for row in y})
    assert (m.scumble, m.scumble_cv) == pytest.approx(
        (scumble.mean(), scumble.std(ddof=1) / scumble.mean())
    )
    assert m.per_label[0].scumble == pytest.approx(scumble[y[:, 0] == 1].mean())
    assert math.isnan(m.per_label[1].irlbl) and not m.per_label[1].minority

    rng = np.random.default_rng(0)
    shuffled = measure(y[rng.permutation(len(y))][:, rng.permutation(labels)])
    assert shuffled[1:-1] == pytest.approx(m[1:-1], nan_ok=True)


def test_verdict_and_advice_follow_from_the_figures():
    assert verdict(measure(np.eye(3))).startswith("Not imbalanced: MeanIR 1.00 is not above 1.5")
    assert "LP-ROS and LP-RUS can do nothing" in advice(measure(np.eye(3)))
    assert "little to do" in advice(measure(np.tile(np.eye(3), (20, 1))))
    apart = np.repeat(np.eye(3), [200, 40, 20], axis=0)
    assert verdict(measure(apart)).startswith("Imbalanced") and "may help" in advice(measure(apart))
    together = np.hstack([np.ones((60, 1)), np.tile(np.eye(6), (10, 1))])
    assert "SCUMBLE" in advice(measure(together))


@pytest.mark.parametrize("rows", ["", "0,0,1\n", "1,0,1\n"])
def test_undefined_values_are_null(rows):
    write("t.arff", arff(["x numeric"], rows))
    found = result("measure", "t.arff")
    assert (found["cvir"], found["imbalanced"], found["per_label"][1]["irlbl"]) == (
        None,
        False,
        None,
    )
    assert "left out of the ratios" in mlimb("measure", "t.arff").out


def test_formats_agree():
    lines = mlimb("measure", MACHINES, TICKETS, "--format", "json").out.splitlines()
    table = list(
        csv.DictReader(io.StringIO(mlimb("measure", MACHINES, TICKETS, "--format", "csv").out))
    )
    assert [json.loads(line)["mean_ir"] for line in lines] == [
        float(row["mean_ir"]) for row in table
    ]
    assert len(mlimb("measure", MACHINES, "--format", "csv", "--per-label").out.splitlines()) == 7


def test_labelsets_and_pairs():
    write("t.arff", arff(["c {0,1}"], "1,1,0\n1,1,1\n1,1,0\n0,0,0\n0,1,1\n", "'t: -C 3'"))
    found = result("measure", "t.arff", "--labelsets", 1, "--cooccurrence", 2)
    assert found["top_labelsets"] == [{"labels": ["a", "b"], "count": 2}]
    assert [list(pair.values()) for pair in found["cooccurrence"]] == [
        [["a", "b"], 3, 0.75],
        [["b", "c"], 2, 0.5],
    ]


def test_require():
    mlimb("measure", MACHINES, "--require", "mean_ir<10", "--require", "imbalanced==true")
    unmet = mlimb("measure", MACHINES, "--require", "rows >= 901", status=3)
    assert "rows 900" in unmet.err and "MeanIR" in unmet.out
    assert "mean_ir" in mlimb("measure", MACHINES, "--require", "meanir<1", status=2).err
    mlimb("measure", write("t.arff", arff([], "")), "--require", "mean_ir!=1", status=3)
