"""Resamplers on arrays and data frames."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_matrix, csr_array
from sklearn.base import clone
from support import frame_of, generated, resampled, same

import mlimb_cli as m
from mlimb_cli.api import resamplers

SAMPLERS = [getattr(m, name) for name in resamplers.__all__ if name != "Resampler"]


@pytest.mark.parametrize("cls", SAMPLERS)
def test_fit_resample_returns_what_it_was_given(cls):
    data = generated()
    expected, _ = resampled(data, cls.spec)
    for store in (np.asarray, csr_array, csc_matrix):
        sampler = clone(cls())
        x, y = sampler.fit_resample(store(data.X), store(data.Y))
        assert type(x) is type(y) is type(store(data.X)) and y.dtype == data.Y.dtype
        (
            same(x, expected.X),
            same(y, expected.Y),
            same(sampler.sample_indices_, expected.source_rows()),
        )

    data = generated(mixed=True)
    frame, labels = frame_of(data)
    expected = frame_of(resampled(data, cls.spec)[0])
    for found, wanted in zip(cls().fit_resample(frame, labels), expected, strict=True):
        pd.testing.assert_frame_equal(found, wanted.reset_index(drop=True))


def test_dates_unknowns_and_integers_in_new_rows():
    data = generated()
    frame = pd.DataFrame(
        {"when": pd.date_range("2020", periods=120, tz="Europe/Paris"), "x": data.X[:, 0]}
    )
    y = np.where(np.arange(120)[:, None] == 0, np.nan, data.Y)
    x, y = m.MLSMOTE().fit_resample(frame, y)
    assert (
        x["when"].between(frame["when"].min(), frame["when"].max()).all() and np.isnan(y[0]).all()
    )
    assert x["when"].nunique() > 120
    assert m.MLSOL().fit_resample((9 * data.X).astype(np.int16), data.Y)[0].dtype == np.int16
