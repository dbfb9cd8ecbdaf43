"""Ready-made comparisons: the quick default, and the experiments of the two articles."""

from typing import NamedTuple


class Suite(NamedTuple):
    methods: dict[str, str]  # Name to SPEC.
    repeats: int = 1
    folds: str = "stratified"
    metric: str = "macro_f1"
    shown: tuple[str, ...] = ("macro_f1", "psi", "mean_risk")  # Beside the metric that ranks.
    # Rank treatments, not methods: a name is `BLOCK/TREATMENT`, and each block on each file a case.
    blocked: bool = False


QUICK = Suite(
    {
        spec: spec
        for spec in (
            "br",
            "br:class-weight=balanced",
            "ml-ros+br",
            "mlsmote+br",
            "br:base=blend,threshold=f1",
            "br:base=blend,threshold=micro-f1",
            "dmbrc",
        )
    }
)

_LR = "br:penalty=l1,no-scale"
_DT = "br:base=tree,min-leaf=50,max-features=sqrt,no-prune,no-scale"
_MADRIGAL = {
    "MLKNN": "mlknn:count-self,no-scale",
    "LR": _LR,
    "DT": _DT,
    "DMBRC": "dmbrc:partition=kmeans,profiles=70,no-scale",
    "WLR": f"{_LR},class-weight=balanced",
    "WDT": f"{_DT},class-weight=balanced",
    **{
        f"{short}+{name}": f"{resampler}+{model}"
        for short, resampler in (("ROS", "ml-ros"), ("RUS", "ml-rus"), ("SM", "mlsmote"))
        for name, model in (("LR", _LR), ("DT", _DT))
    },
}

_CLASSIFIERS = {
    "CLR": "clr:base=tree",
    "HOMER": "homer:base=tree",
    "IBLR": "iblr",
    "RAkEL": "rakel:base=tree",
}
_TREATMENTS = {
    "plain": "",
    **{
        f"{resampler.upper()} {percent}": f"{resampler}:percent={percent}+"
        for resampler in ("lp-rus", "ml-rus", "lp-ros", "ml-ros")
        for percent in (10, 20, 25)
    },
}
_CHARTE = {
    f"{name}/{treatment}": prefix + model
    for name, model in _CLASSIFIERS.items()
    for treatment, prefix in _TREATMENTS.items()
}

SUITES = {
    "madrigal2024": Suite(
        _MADRIGAL, folds="random", metric="psi", shown=("f1", "hamming", "subset01")
    ),
    "charte2015": Suite(
        _CHARTE,
        repeats=2,
        folds="random",
        metric="accuracy",
        shown=("micro_f1", "macro_f1"),
        blocked=True,
    ),
}
