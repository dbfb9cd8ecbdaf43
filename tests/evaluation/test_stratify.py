"""Stratified parts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold
from support import (
    generated,
    real,
)

from mlimb_cli import stratified_split
from mlimb_cli.evaluation import stratify
from mlimb_cli.evaluation.stratify import apportion


def deviation(y, parts):
    return np.mean(
        [np.abs(y[rows].sum(axis=0) - y.sum(axis=0) * len(rows) / len(y)) for rows in parts]
    )


@given(
    st.lists(st.tuples(st.integers(-40, 90), st.integers(0, 30)), min_size=1, max_size=6),
    st.integers(0, 99),
)
def test_apportion_equals_one_at_a_time(parts, count):
    wants, room = np.array(parts).T
    wants, count, given = wants / 3 + np.arange(len(parts)) * 1e-6, min(count, room.sum()), 0 * room
    for _ in range(count):
        given[np.where(given < room, wants - given, -np.inf).argmax()] += 1
    assert apportion(wants, count, room).tolist() == given.tolist()


@given(
    st.integers(0, 99),
    st.integers(20, 200),
    st.integers(1, 12),
    st.lists(st.integers(1, 4), min_size=2, max_size=5),
)
def test_sizes_are_exact_to_one_row(seed, rows, labels, shares):
    parts = stratified_split(generated(seed, rows, labels), shares, random_state=seed)
    assert sorted(np.concatenate(parts)) == list(range(rows))
    assert all(
        abs(len(part) - rows * share / sum(shares)) < 1
        for part, share in zip(parts, shares, strict=True)
    )


def test_as_even_as_the_iterative_stratification_package():
    y = generated(rows=1000, labels=25).Y
    theirs = [test for _, test in MultilabelStratifiedKFold(5).split(y, y)]
    assert deviation(y, stratified_split(y, [1] * 5)) <= deviation(y, theirs)


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["yeast", "enron"])
@pytest.mark.parametrize("seed", range(3))
def test_even_on_real_data(name, seed):
    y = real(name).Y
    assert deviation(y, stratified_split(y, [1] * 5, random_state=seed)) < 0.6


def test_a_file_done_in_stretches_is_as_even(monkeypatch):
    monkeypatch.setattr(stratify, "_STRETCH", 333)
    y = generated(rows=1000, labels=12).Y
    parts = stratified_split(y, [7, 2, 1])
    assert [len(rows) for rows in parts] == [700, 200, 100] and deviation(y, parts) < 0.6


def test_groups_stay_together_and_are_stratified():
    y, rng = generated(rows=600).Y, np.random.default_rng(0)
    groups = rng.integers(150, size=600)
    parts = stratified_split(y, [3, 1, 1], groups=groups.astype(str))
    assert sum(len(set(groups[rows])) for rows in parts) == len(set(groups))
    assert [len(rows) for rows in parts] == pytest.approx([360, 120, 120], abs=4)
    assert deviation(y, parts) < 1.5
