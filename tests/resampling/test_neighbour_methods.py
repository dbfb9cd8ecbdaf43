"""The neighbour search and the resamplers on it, against plain versions of their definitions."""

import numpy as np
import pytest
from scipy.stats import gmean
from support import closest, generated, resampled, same

from mlimb_cli import as_dataset
from mlimb_cli.core.matrices import dense
from mlimb_cli.resampling import local
from mlimb_cli.resampling.synthesis import neighbour_space

NOMINAL = [3, 4]
seeds = pytest.mark.parametrize("seed", range(4))


def filled(data):
    x = data.X.copy()
    for j, column in enumerate(x.T):
        known = column[~np.isnan(column)]
        column[np.isnan(column)] = (
            np.bincount(known.astype(int)).argmax() if j in NOMINAL else known.mean()
        )
    return x


def squared(data, a, b, label=None):
    """Mulan's distance between all rows of a and b; with a label, VDM for the nominal features."""
    x = filled(data)
    total = 0
    for j in range(x.shape[1]):
        p, q = a[:, j, None], b[None, :, j]
        if j not in NOMINAL:
            total = total + ((p - q) / np.ptp(x[:, j])) ** 2
        elif label is None:
            total = total + (p != q)
        else:
            share = np.array([data.Y[x[:, j] == v, label].mean() for v in np.unique(x[:, j])])
            total = total + 2 * np.abs(share[p.astype(int)] - share[q.astype(int)])
    return total


def neighbours_of(data, k):
    return closest(squared(data, filled(data), filled(data)), k)


def imbalance(y):
    ratios = y.sum(axis=0).max() / y.sum(axis=0)
    return ratios, ratios > ratios.mean()


@seeds
def test_distance_is_mulans(seed):
    data = generated(seed, mixed=True)
    z = dense(neighbour_space(data)[1])
    np.testing.assert_allclose(
        ((z[:, None] - z) ** 2).sum(axis=2), squared(data, filled(data), filled(data)), atol=1e-12
    )


def lies_between(new, base, partner):
    ends = np.array([base, np.where(np.isnan(partner), base, partner)])[:, [0, 1, 2, 5]]
    new = new[[0, 1, 2, 5]]
    return np.where(
        np.isnan(ends[0]), np.isnan(new), (ends.min(axis=0) <= new) & (new <= ends.max(axis=0))
    ).all()


@seeds
@pytest.mark.parametrize("strategy", ["ranking", "union", "intersection"])
def test_mlsmote(seed, strategy):
    data = generated(seed, mixed=True)
    after, _ = resampled(data, f"mlsmote:strategy={strategy}")
    x, y, row = data.X, data.Y, len(data)
    for label in np.flatnonzero(imbalance(y)[1]):
        bag = np.flatnonzero(y[:, label])
        points = filled(data)[bag]
        for base, near in zip(
            bag, bag[closest(squared(data, points, points, label), 5)], strict=True
        ):
            votes, voters = y[[base, *near]].sum(axis=0), len(near) + 1
            won = {
                "ranking": votes > voters / 2,
                "union": votes > 0,
                "intersection": votes == voters,
            }
            assert after.Y[row].tolist() == won[strategy].tolist()
            assert any(lies_between(after.X[row], x[base], x[partner]) for partner in near)
            for j in NOMINAL:
                known = [value for value in x[near, j] if not np.isnan(value)]
                assert after.X[row, j] == max(known, key=known.count)
            assert set(after.provenance.parents[[row]].indices) == {base, *near}
            row += 1
    assert row == len(after)


@seeds
def test_remedial(seed):
    data = generated(seed)
    ratios, rare = imbalance(data.Y)
    scumble = np.array(
        [
            1 - gmean(ratios[row == 1]) / ratios[row == 1].mean() if row.any() else 0
            for row in data.Y
        ]
    )
    mixed = scumble > scumble.mean()
    after, _ = resampled(data, "remedial")
    same(
        after.Y, np.vstack([np.where(mixed[:, None], data.Y * ~rare, data.Y), data.Y[mixed] * rare])
    )
    same(after.X, np.vstack([data.X, data.X[mixed]]))


def deleted(data, spec):
    return sorted(set(range(len(data))) - set(resampled(data, spec)[0].source_rows().tolist()))


@seeds
def test_mlenn(seed):
    data = generated(seed, mixed=True)
    y, rare = data.Y, imbalance(data.Y)[1]
    marked = [
        i
        for i, near in enumerate(neighbours_of(data, 3))
        if not y[i, rare].any()
        and sum((y[i] != y[m]).sum() / max(1, y[i].sum() + y[m].sum()) > 0.75 for m in near) >= 2
    ]
    assert deleted(data, "mlenn:percent=99") == marked


@seeds
@pytest.mark.parametrize("scope", ["majority", "all"])
def test_mltl(seed, scope):
    data = generated(seed, mixed=True, rows=300, noise=0.1)
    y, (ratios, rare) = data.Y, imbalance(data.Y)
    limit = 0.5 if ratios.mean() ** -0.5 > 0.5 else 0.3
    marked = [
        i
        for i, (m,) in enumerate(neighbours_of(data, 1))
        if (scope == "all" or y[i, ~rare].any())
        and (y[i] != y[m]).sum() / max(1, (y[i] | y[m]).sum()) > limit
    ]
    assert deleted(data, f"mltl:percent=99,scope={scope}") == marked


def test_mltl_cannot_delete_most_rows():
    rng = np.random.default_rng(0)
    after, outcome = resampled(
        as_dataset(rng.random((100, 3)), rng.random((100, 12)) < 0.3), "mltl"
    )
    assert outcome.asked > 70 and len(after) == 50 and "cap" in outcome.stopped


def plain_local_imbalance(data):
    y, near = data.Y, neighbours_of(data, 5)
    scarce = y == (y.sum(axis=0) <= len(y) / 2)
    c = (y[near] != y[:, None]).mean(axis=1)
    s = c * scarce * (c < 1)
    return near, scarce, c, s / np.maximum(s.sum(axis=0), 1e-300)


@seeds
def test_mlsol(seed):
    data = generated(seed, mixed=True)
    near, scarce, c, s = plain_local_imbalance(data)
    kind = np.select([~scarce, c < 0.3, c < 0.7, c < 1], ["", "safe", "border", "rare"], "outlier")
    for _ in range(len(data)):
        kind[(kind == "rare") & np.isin(kind[near], ["safe", "border"]).any(axis=1)] = "border"

    plan = local.mlsol(data, np.random.default_rng(seed), 3000, 5)
    drawn = np.bincount(plan.bases, minlength=len(data)) / len(plan.bases)
    np.testing.assert_allclose(drawn, s.sum(axis=1) / s.sum(), atol=0.02)
    x, means = filled(data), np.nanmean(data.X, axis=0)
    means[NOMINAL] = [np.bincount(x[:, j].astype(int)).argmax() for j in NOMINAL]
    for new, labels, (base, partner) in list(zip(plan.x, plan.y, plan.parents, strict=True))[::25]:
        assert partner in near[base] and lies_between(new, data.X[base], data.X[partner])
        distance = np.sqrt(squared(data, np.where(np.isnan(new), means, new)[None], x)[0])
        for j in range(len(labels)):
            a, b = (base, partner) if scarce[base, j] else (partner, base)
            limit = {"safe": 0.5, "border": 0.75, "rare": 1, "outlier": -1, "": 1}[kind[a, j]]
            assert (
                labels[j]
                == data.Y[a if distance[a] / (distance[a] + distance[b]) <= limit else b, j]
            )


@seeds
def test_mlul(seed):
    data = generated(seed, mixed=True)
    near, _, _, s = plain_local_imbalance(data)
    v = s.sum(axis=1)
    for i in range(len(data)):
        reverse = [m for m in range(len(data)) if i in near[m]]
        v[i] += sum(s[m] @ np.where(data.Y[i] == data.Y[m], 1, -1) for m in reverse) / max(
            1, len(reverse)
        )
    v -= v.min()
    found = local.importance(data, local.local_imbalance(data, neighbour_space(data)[1], 5))
    np.testing.assert_allclose(found, v, atol=1e-12)

    rng, trials = np.random.default_rng(0), range(150)
    ours = sum(np.bincount(local.mlul(data, rng, 40, 5).deleted, minlength=120) for _ in trials)
    kept = sum(np.bincount(rng.choice(120, 72, False, v / v.sum()), minlength=120) for _ in trials)
    np.testing.assert_allclose(ours / 150, 1 - kept / 150, atol=0.25)
