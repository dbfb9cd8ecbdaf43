"""Pipelines, splitters and scorers."""

import pickle

import pandas as pd
import pytest
from imblearn.pipeline import Pipeline
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import StandardScaler
from support import MACHINES, generated, mlimb, result, same

import mlimb_cli as m


@pytest.mark.slow
def test_grid_search_over_a_pipeline():
    data = m.load(MACHINES)
    pipeline = Pipeline(
        [("resample", m.MLSMOTE(nominal=data.nominal)), ("model", m.DMBRC(nominal=data.nominal))]
    )
    grid = {"resample__neighbors": [3, 5], "model__cost_fn": [1, 20]}
    search = GridSearchCV(
        pipeline, grid, scoring=m.psi_scorer, cv=m.IterativeStratifiedKFold(3), error_score="raise"
    )
    search.fit(data.X, data.Y)
    assert search.best_params_["model__cost_fn"] == 1 and -0.3 < search.best_score_ < 0
    assert search.predict(data.X).shape == data.Y.shape


@pytest.mark.parametrize("framed", [False, True])
def test_a_pipeline_tells_dmbrc_which_rows_are_synthetic(framed):
    data = generated()
    x, y = (pd.DataFrame(data.X), pd.DataFrame(data.Y)) if framed else (data.X, data.Y)
    pipeline = Pipeline(
        [("a", m.MLSMOTE()), ("b", m.MLSOL()), ("c", StandardScaler()), ("d", m.DMBRC())]
    ).fit(x, y)
    assert [label["positives"] for label in pipeline[-1].per_label_] == data.labels.counts.tolist()
    with pytest.raises(m.MlimbError, match="split first"):
        cross_val_score(m.DMBRC(), *m.MLROS().fit_resample(x, y), cv=m.IterativeStratifiedKFold())


def test_the_api_and_the_commands_agree():
    data = m.load(MACHINES)
    scores = cross_val_score(
        m.BinaryRelevance(nominal=data.nominal),
        data.X,
        data.Y,
        scoring=m.psi_scorer,
        cv=m.IterativeStratifiedKFold(3, n_repeats=2),
    )
    folds = result("evaluate", MACHINES, "--model", "br", "--cv", 3, "--repeats", 2)["folds"]
    assert -scores == pytest.approx([fold["psi"] for fold in folds])

    model = m.Classifier("ml-ros+dmbrc").fit(data)
    model.save("api.mlimb")
    mlimb("train", MACHINES, "-o", "cli.mlimb", "--resample", "ml-ros")
    same(m.load_model("cli.mlimb").predict(data.X), pickle.loads(pickle.dumps(model)).predict(data))
    assert result("evaluate", MACHINES, "--trained", "api.mlimb", "--allow-seen")["metrics"][
        "psi"
    ] == m.psi_score(data, model.predict(data))
