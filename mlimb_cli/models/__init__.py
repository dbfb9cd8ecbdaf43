"""Classifiers. Each is a function `(task, **options) -> Rule` with one entry in this table.

Its module may also define `forecast(data, **options)`, a warning to give before a very long fit.
No module here imports scikit-learn before it fits, so that predicting never does.
"""

from typing import Any

from mlimb_cli.options import Method, Variant

_BASES = {
    "logistic": Variant({"penalty": "l2", "strength": 1}),
    "tree": Variant({"min_leaf": 2, "max_features": "all", "prune": True}),
    "forest": Variant({"min_leaf": 2, "max_features": "sqrt"}),
    "kernel": Variant({}, "embedding"),
}
_PARTITIONS = {
    "score": Variant({}, "embedding"),
    "kmeans": Variant({"profiles": 70}, "embedding"),
    "tree": Variant({"min_leaf": 15, "max_features": "all"}),
}


def _on_a_base(target: str, summary: str, **options: Any) -> Method:
    options = {"base": "logistic", "class_weight": "none", "scale": True, **options}
    return Method(target, summary, options, variants=("base", _BASES))


MODELS = {
    "dmbrc": Method(
        "models.dmbrc:fit",
        "minimax: equal error rates on each label's two classes",
        {"partition": "score", "cost_fn": 1, "cost_fp": 1, "prior_box": (0, 1), "scale": True},
        variants=("partition", _PARTITIONS),
    ),
    "br": _on_a_base("models.br:fit", "binary relevance: one model per label", threshold=0.5),
    "mlknn": Method(
        "models.knn:fit_mlknn",
        "Bayes' rule on the neighbours' labels",
        {"neighbors": 10, "count_self": False, "scale": True},
        "range",
    ),
    "iblr": Method(
        "models.knn:fit_iblr",
        "logistic regression on the neighbours' labels",
        {"neighbors": 10, "scale": True},
        "range",
    ),
    "clr": _on_a_base("models.clr:fit", "calibrated label ranking: one model per label pair"),
    "rakel": _on_a_base(
        "models.powerset:fit_rakel", "label powerset on random subsets", subset_size=3, subsets=None
    ),
    "homer": _on_a_base("models.homer:fit", "binary relevance down a tree of labels", clusters=4),
    "cc": _on_a_base("models.chain:fit", "classifier chain: each label sees the earlier ones"),
    "lp": _on_a_base("models.powerset:fit_lp", "label powerset: one class per labelset"),
}
