"""What a Python user would write without mlimb: `peers.py JOB FILE LABELS [...]`.

LABELS, unless they are tags, is their number; they come last. Each job imports only what it
needs, and uses all cores where its library offers that.
"""

import sys

import numpy as np


def load(path, labels):
    import arff

    with open(path) as file:
        sparse = any(line.startswith("{") for line in file.readlines(1 << 22))
        file.seek(0)
        raw = arff.load(file, encode_nominal=True, return_type=arff.COO if sparse else arff.DENSE)
    if not sparse:
        table = np.array(raw["data"], float)
        return table[:, :-labels], table[:, -labels:].astype(int), raw
    from scipy.sparse import csr_matrix

    values, rows, columns = raw["data"]
    shape = rows[-1] + 1, len(raw["attributes"])
    table = csr_matrix((values, (rows, columns)), shape, dtype=float)
    return table[:, :-labels], table[:, -labels:].toarray().astype(int), raw


def dump(path, x, y, raw):
    import arff

    if isinstance(x, np.ndarray):
        data = [a + b for a, b in zip(x.tolist(), y.astype(int).tolist(), strict=True)]
    else:
        from scipy.sparse import hstack

        data = hstack([x.rint(), y], "csr").astype(int).tocoo()
    with open(path, "w") as file:
        arff.dump({**raw, "data": data}, file)


def split(x, y, raw):
    from iterstrat.ml_stratifiers import MultilabelStratifiedShuffleSplit

    parts = next(MultilabelStratifiedShuffleSplit(1, test_size=0.2, random_state=0).split(y, y))
    for number, rows in enumerate(parts):
        dump(f"out/{number}.arff", x[rows], y[rows], raw)


def mlsmote(x, y, raw, unsaved=False):
    from multismote import MultiSMOTE

    sparse = not isinstance(x, np.ndarray)  # It fails on a sparse matrix.
    new_x, y = MultiSMOTE(random_state=0, n_jobs=-1).fit_resample(x.toarray() if sparse else x, y)
    if not unsaved:
        dump("out/o.arff", type(x)(new_x) if sparse else new_x, y, raw)


def neighbours(x, y, raw):
    """The least that a neighbour resampler must do: one search, and a file."""
    from sklearn.neighbors import NearestNeighbors

    NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(x).kneighbors()
    dump("out/o.arff", x, y, raw)


def per_label(x, y, test, **settings):
    from sklearn.linear_model import LogisticRegression

    return np.transpose(
        [
            LogisticRegression(**settings).fit(x, column).predict(test)
            if column.min() < column.max()
            else np.full(test.shape[0], column[0])
            for column in y.T
        ]
    )


def weighted_l1(x, y, test):
    return per_label(x, y, test, l1_ratio=1, solver="liblinear", class_weight="balanced")


def iblr(x, y, test):
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=10, n_jobs=-1).fit(x)
    own, theirs = (
        y[search.kneighbors(q, return_distance=False)].mean(axis=1) for q in (None, test)
    )
    return per_label(own, y, theirs, C=100)


def clr(x, y, test):
    from itertools import combinations

    relevant = per_label(x, y, test)
    votes = relevant.copy()
    for a, b in combinations(range(y.shape[1]), 2):
        if len(rows := np.flatnonzero(y[:, a] != y[:, b])):
            won = per_label(x[rows], y[rows][:, [a]], test)[:, 0]
            votes[:, a] += won
            votes[:, b] += 1 - won
    return votes >= (1 - relevant).sum(axis=1, keepdims=True)


def multilearn(name):
    def predict(x, y, test):
        from sklearn.linear_model import LogisticRegression
        from skmultilearn import adapt, ensemble, problem_transform

        # Left to itself it would make sparse features dense, which is slower.
        base, dense = LogisticRegression(), [isinstance(x, np.ndarray), True]
        varies = y.min(axis=0) < y.max(axis=0)  # It cannot fit a constant label.
        model = {
            "br": lambda: problem_transform.BinaryRelevance(base, dense),
            "cc": lambda: problem_transform.ClassifierChain(base, dense),
            "lp": lambda: problem_transform.LabelPowerset(base, dense),
            "mlknn": lambda: adapt.MLkNN(10, n_jobs=-1),
            "rakel": lambda: ensemble.RakelO(base, 2 * int(varies.sum()), 3, dense),
        }[name]()
        model.fit(x, y[:, varies])
        predicted = np.zeros((test.shape[0], y.shape[1]), int)
        predicted[:, varies] = model.predict(test).toarray()
        return predicted

    return predict


def trees(x, y, test):
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    return np.transpose([tree.fit(x, column).predict(test) for column in y.T])


MODELS = {
    **{name: multilearn(name) for name in ("br", "cc", "lp", "mlknn", "rakel")},
    "weighted-l1": weighted_l1,
    "iblr": iblr,
    "clr": clr,
    "trees": trees,
    "logistic": per_label,
    "weighted": lambda x, y, test: per_label(x, y, test, class_weight="balanced"),
}


def cv(x, y, raw, *models):
    from sklearn.metrics import f1_score
    from sklearn.model_selection import KFold

    for model in models:
        for train, test in KFold(5, shuffle=True, random_state=0).split(y):
            predicted = MODELS[model](x[train], y[train], x[test])
            print(f1_score(y[test], predicted, average="macro", zero_division=0))


def train(x, y, raw):
    per_label(x, y, x[:1])


def boost(x, y, raw):
    from lightgbm import LGBMClassifier

    fitted = len(y) * 4 // 5  # The rest is held out, to cut on.
    for column in y.T:
        LGBMClassifier(verbose=-1).fit(x[:fitted], column[:fitted]).predict_proba(x[fitted:])


def texts_of(path):
    import pandas as pd

    frame = pd.read_csv(path, keep_default_na=False)
    return frame["text"], frame["tags"].str.split("|")


def thresholding(path):
    """LibMultiLabel's own way, on its default features."""
    from unittest import mock

    from libmultilabel import linear

    texts, tags = texts_of(path)
    data = {"train": {"x": texts.tolist(), "y": tags.tolist()}, "data_format": "txt"}
    prepared = linear.Preprocessor().fit_transform(data)["train"]
    plain_sum = np.sum

    def mended_sum(a, *axis, **rest):  # 0.10.0 sums a sparse matrix over a third axis.
        return plain_sum(a, 0).A1 if axis == (2,) else plain_sum(a, *axis, **rest)

    with mock.patch.object(np, "sum", mended_sum):
        linear.train_thresholding(prepared["y"], prepared["x"], verbose=False)


def fit_pipeline(path, output):
    import joblib
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import RidgeClassifier
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import MultiLabelBinarizer

    texts, tags = texts_of(path)
    common = {"min_df": 2, "sublinear_tf": True, "dtype": np.float32}
    terms = make_union(
        TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|\S", **common),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), **common),
    )
    pipeline = make_pipeline(terms, RidgeClassifier(max_iter=10))  # Only predicting is timed.
    joblib.dump(pipeline.fit(texts, MultiLabelBinarizer().fit_transform(tags)), output)


def apply_pipeline(path, model):
    import joblib

    predicted = joblib.load(model).predict(texts_of(path)[0])
    np.savez("out/o", predicted.astype(bool))


def table(path, labels, output=None):
    """Counts the labels and labelsets, or else copies the rows."""
    import polars as pl

    def format_of(name):
        return name.rpartition(".")[2].replace("jsonl", "ndjson")

    rows = getattr(pl, f"scan_{format_of(path)}")(path)
    if output:
        return getattr(rows, f"sink_{format_of(output)}")(output)
    cells = rows.select(rows.collect_schema().names()[-int(labels) :]).collect()
    print(cells.sum(), cells.group_by(cells.columns).len())


def label_tree(path, test=None):
    """napkinXC's probabilistic label tree. With a `test` file, prints its precision at 1."""
    from napkinxc.datasets import load_libsvm_file
    from napkinxc.metrics import precision_at_k
    from napkinxc.models import PLT

    model = PLT("out/tree")
    model.fit(*load_libsvm_file(path))
    if test:
        x, tags = load_libsvm_file(test)
        print(precision_at_k(tags, model.predict(x, top_k=1), k=1))


if __name__ == "__main__":
    job, path, *rest = sys.argv[1:]
    if path.endswith(".arff"):
        globals()[job](*load(path, int(rest[0])), *rest[1:])
    else:
        globals()[job](path, *rest)
