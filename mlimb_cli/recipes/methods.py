"""The tables of resamplers, learners and models. Everything else finds a method through them."""

from mlimb_cli.recipes import options as o
from mlimb_cli.recipes.entries import Method

# The cleaning methods have no budget of their own, but can condemn most of the rows.
_CAP = o.PERCENT.with_default(50)

RESAMPLERS = {
    "ml-ros": Method(
        "resampling.by_label:ml_ros", "copy rows of minority labels", (o.PERCENT,), labels_only=True
    ),
    "ml-rus": Method(
        "resampling.by_label:ml_rus",
        "delete rows without minority labels",
        (o.PERCENT,),
        deletes=True,
        labels_only=True,
    ),
    "lp-ros": Method(
        "resampling.by_labelset:lp_ros",
        "copy rows of rare labelsets",
        (o.PERCENT,),
        labels_only=True,
    ),
    "lp-rus": Method(
        "resampling.by_labelset:lp_rus",
        "delete rows of common labelsets",
        (o.PERCENT,),
        deletes=True,
        labels_only=True,
    ),
    "mlsmote": Method(
        "resampling.mlsmote:mlsmote",
        "interpolate between rows of each minority label",
        (o.PERCENT.with_default(None, "no limit"), o.NEIGHBORS, o.STRATEGY),
    ),
    "remedial": Method(
        "resampling.remedial:remedial",
        "split rows that mix minority and majority labels",
        labels_only=True,
    ),
    "mlsol": Method(
        "resampling.local:mlsol",
        "interpolate where labels are locally outnumbered",
        (o.PERCENT, o.NEIGHBORS),
    ),
    "mlul": Method(
        "resampling.local:mlul",
        "delete rows that harm their neighbours",
        (o.PERCENT, o.NEIGHBORS),
        deletes=True,
    ),
    "mlenn": Method(
        "resampling.cleaning:mlenn",
        "delete rows that most neighbours disagree with",
        (_CAP, o.NEIGHBORS.with_default(3), o.DISTANCE),
        deletes=True,
    ),
    "mltl": Method(
        "resampling.cleaning:mltl",
        "delete rows that the nearest neighbour disagrees with",
        (_CAP, o.DISTANCE.with_default(None, "set by MeanIR"), o.SCOPE),
        deletes=True,
    ),
}

# Each target is a subclass of `learners.learner.Learner`, with a field for each option.
LEARNERS = {
    "logistic": Method(
        "learners.logistic:Logistic", "logistic regression", (o.PENALTY, o.STRENGTH)
    ),
    "tree": Method("learners.trees:Tree", "an entropy tree", (o.MIN_LEAF, o.MAX_FEATURES, o.PRUNE)),
    "forest": Method(
        "learners.forest:Forest",
        "extremely randomised trees",
        (o.MIN_LEAF, o.MAX_FEATURES.with_default("sqrt")),
        blended=True,
    ),
    "kernel": Method(
        "learners.stacking:Ridges",
        "a blend of kernel ridge and linear ridge",
        scaling="embedding",
        blended=True,
    ),
    "boost": Method("learners.boosting:Boosting", "gradient-boosted trees", blended=True),
    "blend": Method(
        "learners.blend:Blend",
        "the ridges, forest and boosted trees, as far as they pay",
        scaling="embedding",
    ),
}

PARTITIONS = {
    "score": Method("classifiers.dmbrc:by_score", "intervals of a held-out score", (), "embedding"),
    "kmeans": Method("classifiers.dmbrc:by_kmeans", "clusters", (o.PROFILES,), "embedding"),
    "tree": Method(
        "classifiers.dmbrc:by_tree",
        "the leaves of a tree",
        (o.MIN_LEAF.with_default(15), o.MAX_FEATURES),
    ),
}
_PARTITION = o.choice("partition", "score", "DMBRC: how rows map to profiles.", tuple(PARTITIONS))
_BASE = o.choice(
    "base",
    "logistic",
    "The base learner, or a scikit-learn classifier as module.Class.",
    tuple(LEARNERS),
)
_TEN_NEIGHBORS = o.NEIGHBORS.with_default(10)
# These turn scores into labels, so a trained model can be given others.
DECISION_OPTIONS = ("threshold", "confidence", "cost_fn", "cost_fp", "prior_box")


def _on_a_base(target: str, summary: str, *options: o.Option, base: str = "logistic") -> Method:
    variants = _BASE.with_default(base), LEARNERS
    return Method(target, summary, (*options, o.CLASS_WEIGHT, o.SCALE), variants=variants)


MODELS = {
    "dmbrc": Method(
        "classifiers.dmbrc:fit",
        "minimax: equal error rates on each label's two classes",
        (o.COST_FN, o.COST_FP, o.PRIOR_BOX, o.SCALE),
        variants=(_PARTITION, PARTITIONS),
    ),
    "br": _on_a_base(
        "classifiers.br:fit",
        "binary relevance: one model per label",
        o.THRESHOLD,
        o.CONFIDENCE,
        o.COST_FN,
        o.COST_FP,
    ),
    "mlknn": Method(
        "classifiers.knn:fit_mlknn",
        "Bayes' rule on the neighbours' labels",
        (_TEN_NEIGHBORS, o.COUNT_SELF, o.SCALE),
        "range",
    ),
    "iblr": Method(
        "classifiers.knn:fit_iblr",
        "logistic regression on the neighbours' labels",
        (_TEN_NEIGHBORS, o.SCALE),
        "range",
    ),
    "clr": _on_a_base("classifiers.clr:fit", "calibrated label ranking: one model per label pair"),
    "rakel": _on_a_base(
        "classifiers.powerset:fit_rakel",
        "label powerset on random subsets",
        o.SUBSET_SIZE,
        o.SUBSETS,
    ),
    "homer": _on_a_base(
        "classifiers.homer:fit", "binary relevance down a tree of labels", o.CLUSTERS
    ),
    "cc": _on_a_base("classifiers.chain:fit", "classifier chain: each label sees the earlier ones"),
    "lp": _on_a_base("classifiers.powerset:fit_lp", "label powerset: one class per labelset"),
    "cocoa": _on_a_base(
        "classifiers.cocoa:fit",
        "undersampled models that couple each label with others",
        o.COUPLINGS,
        base="tree",
    ),
    "ecc": _on_a_base(
        "classifiers.chain_ensembles:fit_ecc", "an ensemble of chains", o.CHAINS, base="tree"
    ),
    "eccru3": _on_a_base(
        "classifiers.chain_ensembles:fit_eccru3",
        "chains with undersampled links, and more of them for rare labels",
        o.CHAINS,
        base="tree",
    ),
}

# By role. Each target also takes the `outside` method itself.
OUTSIDE = {
    "resampler": Method("resampling.outside:resample", "any object with fit_resample"),
    "base": Method("learners.outside:OutsideBase", "any scikit-learn classifier"),
    "model": Method("classifiers.outside:fit", "any multi-label estimator", (o.SCALE,)),
}

METHODS = {**RESAMPLERS, **MODELS}
OPTIONS = {
    option.name: option for method in METHODS.values() for _, option in method.every_option()
} | {"ensemble": o.ENSEMBLE}
