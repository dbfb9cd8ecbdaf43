"""Curves and rules, against brute force on the scores and against simulation."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import f1_score

from mlimb_cli.decisions.curves import curves_of
from mlimb_cli.decisions.f1 import f1_cuts
from mlimb_cli.decisions.rules import Aims, cuts_for
from mlimb_cli.recipes.specs import as_flags, recipe

APART = 2.0


def scored(rng, rows, labels=1, prior=0.2):
    """Positives score APART standard deviations above negatives, before the sigmoid."""
    y = (rng.random((rows, labels)) < prior).astype(np.int8)
    return expit(rng.normal(size=y.shape) + APART * y), y


def curves(scores, y):
    return curves_of(scores, y, np.ones(len(y)), np.arange(len(y)))


def cuts(scores, y, rule, **options):
    return cuts_for(curves(scores, y), Aims.usual(y.shape[1], rule).changed((), options))


def test_a_curve_counts_what_its_cuts_decide(rng):
    scores, y = scored(rng, 3000)
    scores, y[:100] = scores.round(3), -1
    curve = curves(scores, y).curve(0)
    assert len(curve.cuts) < 300
    for cut, hits, alarms in zip(*curve, strict=True):
        assert (hits, alarms) == (
            ((scores > cut) & (y == 1)).sum(),
            ((scores > cut) & (y == 0)).sum(),
        )


def test_micro_f1_is_the_best_of_all_pairs_of_cuts(rng):
    scores, y = scored(rng, 16, 2, 0.4)
    found = curves(scores, y)
    best = max(f1_score(y, scores >= pair, average="micro") for pair in product(*scores.T.tolist()))
    chosen = f1_cuts([found.curve(0), found.curve(1)])
    assert f1_score(y, scores > chosen, average="micro") == pytest.approx(best)


@pytest.mark.parametrize("rule", ["recall=0.9", "precision=0.8"])
def test_a_floor_gives_up_no_more_than_it_must(rng, rule):
    scores, y = scored(rng, 2000)
    decided = cuts(scores, y, rule).decide(scores)
    hits = (decided & (y == 1)).sum()
    reached = hits / (y if "recall" in rule else decided).sum()
    assert 0 <= reached - float(rule[-3:]) < 0.015


@pytest.mark.parametrize("rows", [200, 1500])
@pytest.mark.parametrize("rule", ["recall=0.9", "precision=0.6"])
def test_a_floor_holds_with_its_confidence(rng, rule, rows):
    found = cuts(*scored(rng, rows, 400), rule, confidence=0.95)
    promised = found.unmet == 0
    cut = np.log(found.thresholds.clip(1e-9) / (1 - found.thresholds))[promised]
    recall, fpr = norm.sf(cut - APART), norm.sf(cut)
    true = recall if "recall" in rule else 0.2 * recall / (0.2 * recall + 0.8 * fpr)
    assert promised.mean() > 0.3
    assert (true >= float(rule[-3:])).mean() >= 0.93


@pytest.mark.parametrize(("positives", "unmet"), [(28, 1), (29, 0)])
def test_too_few_positives_promise_nothing(rng, positives, unmet):
    """0.9 ** 29 is the first power below 0.05."""
    y = (np.arange(200) < positives).astype(np.int8)[:, None]
    assert cuts(rng.random(y.shape), y, "recall=0.9", confidence=0.95).unmet[0] == unmet


def test_top_gives_each_row_its_highest(rng):
    scores, y = scored(rng, 50, 5)
    assert (cuts(scores, y, "top=2").decide(scores) == (scores >= np.sort(scores)[:, [-2]])).all()


def test_any_name_survives_a_spec():
    entries = ("F1", "a:b, c+d;50%:recall=0.9")
    chosen = recipe("br", {"threshold": entries})
    assert recipe(str(chosen)) == chosen
    assert as_flags(chosen)[-1] == entries[1]
    aims = Aims.usual(2, "balance").changed(["x", "a:b, c+d;50%"], chosen.model.given)
    assert aims.rules == ("f1", "recall=0.9")


def test_luck_does_not_raise_a_promised_recall(rng):
    y = (rng.random((300, 400)) < 0.2).astype(np.int8)
    lucky = expit(rng.normal(size=y.shape) + 0.2 * y)  # New positives will have no such lead.
    cut = cuts(lucky, y, "recall=0.8", confidence=0.95).thresholds
    assert (norm.sf(np.log(cut / (1 - cut))) >= 0.8).mean() >= 0.93
