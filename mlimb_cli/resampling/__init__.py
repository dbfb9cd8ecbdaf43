"""Resamplers. Each is a function `(data, rng, **options) -> Plan` with one entry in this table."""

from mlimb_cli.options import Method

_BUDGET = {"percent": 10}
# The cleaning methods have no budget of their own, but can condemn most of the rows.
_GUARD = {"percent": 50}

RESAMPLERS = {
    "ml-ros": Method("resampling.by_label:ml_ros", "copy rows of minority labels", _BUDGET),
    "ml-rus": Method(
        "resampling.by_label:ml_rus", "delete rows without minority labels", _BUDGET, deletes=True
    ),
    "lp-ros": Method("resampling.by_labelset:lp_ros", "copy rows of rare labelsets", _BUDGET),
    "lp-rus": Method(
        "resampling.by_labelset:lp_rus", "delete rows of common labelsets", _BUDGET, deletes=True
    ),
    "mlsmote": Method(
        "resampling.mlsmote:mlsmote",
        "interpolate between rows of each minority label",
        {"percent": None, "neighbors": 5, "strategy": "ranking"},
    ),
    "remedial": Method(
        "resampling.remedial:remedial", "split rows that mix minority and majority labels", {}
    ),
    "mlsol": Method(
        "resampling.local:mlsol",
        "interpolate where labels are locally outnumbered",
        {**_BUDGET, "neighbors": 5},
    ),
    "mlul": Method(
        "resampling.local:mlul",
        "delete rows that harm their neighbours",
        {**_BUDGET, "neighbors": 5},
        deletes=True,
    ),
    "mlenn": Method(
        "resampling.cleaning:mlenn",
        "delete rows that most neighbours disagree with",
        {**_GUARD, "neighbors": 3, "distance": 0.75},
        deletes=True,
    ),
    "mltl": Method(
        "resampling.cleaning:mltl",
        "delete rows that the nearest neighbour disagrees with",
        {**_GUARD, "distance": None, "scope": "majority"},
        deletes=True,
    ),
}
