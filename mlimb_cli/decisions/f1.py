"""Cuts that maximise F1."""

from mlimb_cli.decisions.curves import Curve


def f1_cuts(curves: list[Curve]) -> list[float]:
    """The cuts with the best F1 over all these labels' cells together.

    At the best F1, F, each cut maximises hits - F / 2 * (hits + alarms), whatever the others are.
    So we alternate between the two (Dinkelbach 1967).

    Examples
    --------
    >>> import numpy as np
    >>> f1_cuts([Curve(np.array([0, 0.4, 1]), np.array([3, 2, 0]), np.array([9, 1, 0]))])
    [0.4]
    """
    positives, best = sum(curve.hits[0] for curve in curves), 0.0
    while True:
        gains = ((c, c.hits - best / 2 * (c.hits + c.alarms)) for c in curves)
        points = [c.first + int(gain[c.first :].argmax()) for c, gain in gains]
        chosen = list(zip(curves, points, strict=True))
        hits = sum(curve.hits[at] for curve, at in chosen)
        f1 = 2 * hits / (positives + hits + sum(curve.alarms[at] for curve, at in chosen))
        if f1 <= best + 1e-12:
            return [float(curve.cuts[at]) for curve, at in chosen]
        best = f1
