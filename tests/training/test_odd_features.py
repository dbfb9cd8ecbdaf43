"""No feature blinds a model, and one that has gone wrong is named."""

import numpy as np
import pandas as pd
import pytest
from support import cross_validated, csv, mlimb, trained, write

import mlimb_cli as m
from mlimb_cli.core.matrices import dense
from mlimb_cli.training.prediction import Prediction

MAKERS = ["Acme", *"BCDEFGHIJK"]


def by_maker(rng, makers):
    x = rng.normal(size=len(makers))
    y = np.column_stack([(makers == "Acme") | (x > 1.3), x < -1])
    return pd.DataFrame({"maker": makers, "x": x}), y


@pytest.mark.parametrize("spec", ["dmbrc", "br", "br:base=tree"])
@pytest.mark.parametrize("new", ["New", None])
def test_a_new_or_missing_category_is_not_the_commonest(rng, spec, new):
    training = by_maker(rng, rng.choice(MAKERS, 600, p=[0.2] + [0.08] * 10))
    model = m.Classifier(spec).fit(*training).model_
    x, y = by_maker(rng, np.array([new] * 300 + MAKERS * 30, object))
    assert m.evaluate(y[:300], model.predict(x)[:300]).per_label[0].fpr < 0.25


def test_a_new_category_is_equally_near_to_all(rng):
    data = m.as_dataset(*by_maker(rng, rng.choice(MAKERS, 600, p=[0.2] + [0.08] * 10)))
    transform = trained(data, "mlknn").preparation.transform
    z = dense(transform(np.column_stack([[np.nan, *range(11)], np.zeros(12)])))
    distances = np.linalg.norm(z[1:] - z[0], axis=1)
    np.testing.assert_allclose(distances, distances[0])


@pytest.mark.parametrize("spec", ["dmbrc", "br:base=tree", "br:base=forest,threshold=f1"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, lucky: np.where(lucky < 0.01, 999999999, x),
        lambda x, lucky: np.where(lucky < 0.01, -999, x),
        lambda x, lucky: np.exp(-6 * x),
    ],
)
def test_sentinels_and_heavy_tails_cost_nothing(rng, spec, spoil):
    x = rng.normal(size=(900, 3))
    data = m.as_dataset(spoil(x, rng.random(x.shape)), x[:, :2] > 1)
    assert cross_validated(data, spec, cv=3)["mean_risk"] < 0.08


@pytest.mark.parametrize("scale", [1 / 500, 1000])
@pytest.mark.parametrize("cls", [m.BinaryRelevance, m.MLkNN, m.DMBRC])
def test_only_the_ratios_of_weights_count(rng, cls, scale):
    x, weights = rng.normal(size=(300, 4)), rng.uniform(0.5, 2, 300)
    y = x[:, :2] + rng.normal(size=(300, 2)) > 1
    plain, scaled = (cls().fit(x, y, w).predict_proba(x) for w in (weights, scale * weights))
    np.testing.assert_allclose(plain, scaled, atol=1e-3)


def test_a_strong_l1_penalty_leaves_the_base_rate_alone(rng):
    x, y = rng.normal(size=(600, 5)), rng.random((600, 2)) < 0.025
    assert m.BinaryRelevance(penalty="l1", strength=100).fit(x, y).predict_proba(x).mean() < 0.04


def readings(rng, rows, start="2020"):
    heat = rng.normal(300, 2, rows)
    columns = {
        "heat": heat,
        "load": rng.lognormal(0, 2, rows),
        "rare": np.where(rng.random(rows) < 0.7, np.nan, rng.normal(size=rows)),
        "day": pd.Timestamp(start) + pd.to_timedelta(rng.integers(90, size=rows), "D"),
    }
    return pd.DataFrame(columns), np.column_stack([heat > 302, heat < 299])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"heat": lambda frame: frame["heat"] - 273.15},
            "training range, perhaps in other units: 'heat'",
        ),
        ({"load": np.nan}, "unlike in training: 'load'"),
        ({"rare": np.nan}, "unlike in training: 'rare'"),
    ],
)
def test_a_column_gone_wrong_is_named(rng, change, words):
    model = m.BinaryRelevance().fit(*readings(rng, 400))
    model.save("m")
    new = readings(rng, 100)[0].assign(**change)
    assert words in mlimb("predict", csv("new.csv", new), "--trained", "m").err
    with pytest.warns(UserWarning, match=words):
        model.predict(new)


@pytest.mark.parametrize("rows", [1, 3, 10, 500])
def test_ordinary_new_data_gets_no_note(rng, rows):
    model = trained(m.as_dataset(*readings(rng, 400)), "br")
    for _ in range(20):
        prediction = Prediction(model, m.as_dataset(readings(rng, rows, "2024")[0]))
        prediction.whole(rows)
        assert prediction.notes == []


def test_label_powerset_counts_the_rows_that_it_learnt_from():
    body = "".join(f"{i / 4},{i % 2},{'?' if i > 5 else i % 2}\n" for i in range(40))
    write("t.csv", f"x,a,b\n{body}")
    assert "on 6 rows" in mlimb("train", "t.csv", "--labels", -2, "-o", "m", "--model", "lp").out
