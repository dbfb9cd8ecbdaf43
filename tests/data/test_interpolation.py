"""Rows that another tool interpolated are found, and innocent data is left alone."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from support import REAL, csv, mlimb, real, result, table

from mlimb_cli import as_dataset
from mlimb_cli.data import repeats
from mlimb_cli.data.interpolation import interpolated_share, with_interpolation_found


def data_of(x):
    return as_dataset(x, np.random.default_rng(0).random((len(x), 2)) < 0.3)


def smoted(rng, width):
    x, y = rng.normal(size=(600, width)), rng.random(600) < 0.15
    return SMOTE(random_state=0).fit_resample(x, y)


@pytest.mark.parametrize("width", [4, 12, 40])
def test_smotes_rows_are_found(rng, width):
    added = with_interpolation_found(data_of(smoted(rng, width)[0].round(5))).provenance.added
    assert added[600:].mean() > 0.7
    assert added[:600].mean() < 0.03


def test_a_file_too_large_for_the_sample_is_searched_in_blocks(rng, monkeypatch):
    data = data_of(smoted(rng, 12)[0])
    whole = interpolated_share(data)
    monkeypatch.setattr(repeats, "_SAMPLE_ROWS", 500)
    assert not data.census().complete
    assert interpolated_share(data) == pytest.approx(whole, abs=0.03)


INNOCENT = {
    "independent": lambda x, rng: x,
    "visits": lambda x, rng: np.repeat(x[:200], 5, axis=0) + 0.2 * x,
    "heavy tails": lambda x, rng: np.exp(2 * x),
    "correlated": lambda x, rng: x[:, :2] @ rng.normal(size=(2, x.shape[1])) + 0.01 * x,
    "rounded": lambda x, rng: (3 * x).round(),
    "a walk": lambda x, rng: x.cumsum(axis=0),
    "a smooth series": lambda x, rng: np.sin(np.arange(1000)[:, None] * (0.03 + x[0] / 100) + x[1]),
    "running totals": lambda x, rng: np.abs(x).cumsum(axis=0),
}


@pytest.mark.parametrize("width", [3, 6, 10, 30])
@pytest.mark.parametrize("kind", INNOCENT)
def test_innocent_data(rng, kind, width):
    assert interpolated_share(data_of(INNOCENT[kind](rng.normal(size=(1000, width)), rng))) == 0


@pytest.mark.real_data
def test_public_data_sets_are_innocent():
    names = [path.name.partition(".")[0] for path in REAL.glob("*.arff*")]
    assert [name for name in names if interpolated_share(real(name))] == []


def test_commands_warn_or_refuse(rng):
    x, y = smoted(rng, 20)
    words = csv("d.csv", table(x, np.c_[y, rng.random(len(y)) < 0.4])), "--labels", -2
    assert "SMOTE" in result("check", *words)["warnings"][0]["message"]
    mlimb("check", *words, "--strict", status=3)
    assert "SMOTE" in mlimb("split", *words, "-o", "p", "--test", 0.3, status=1).err
    validating = "evaluate", *words, "--cv", 2, "--model", "br"
    assert "SMOTE" in mlimb(*validating, status=1).err
    assert "SMOTE" in mlimb(*validating, "--folds", "random").err
    assert result("train", *words, "-o", "m")["per_label"][0]["fnr"] > 0.3


@pytest.mark.parametrize("width", [6, 10])
def test_rounded_rows_are_found(rng, width):
    assert interpolated_share(data_of(smoted(rng, width)[0].round(2))) > 0.2


@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize(
    "make",
    [
        lambda g: g[:, :3].round(1),
        lambda g: np.exp(2 * g[:, :4]).round(),
        lambda g: (g[:, :2] @ g[:2]).round(2),
        lambda g: np.c_[np.abs(g[:, :1]) ** np.linspace(0.5, 3, 10), (4 * g[:, 1]).round()],
    ],
)
def test_coarse_or_dependent_features_are_innocent(rng, rows, make):
    assert interpolated_share(data_of(make(rng.normal(size=(rows, 20))))) == 0


def test_keys_are_matched_in_place(rng, monkeypatch):
    monkeypatch.setattr(repeats, "_SORTED_AT_ONCE", 100)
    keys = rng.choice(rng.integers(-(2**63), 2**63, 300), 1001)
    expected = [keys.tolist().index(key) for key in keys]
    assert repeats.consume_keys(keys).tolist() == expected
