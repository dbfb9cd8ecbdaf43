"""Fixed splits, tuning, saved predictions and the list of mistakes."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import MACHINES, POSTS, cross_validated, csv, generated, metrics, mlimb, result, write

import mlimb_cli as m
from mlimb_cli.evaluation import engine
from mlimb_cli.evaluation.cases import paired
from mlimb_cli.recipes.specs import recipe


@pytest.mark.parametrize(("file", "words"), [(MACHINES, []), (POSTS, ["--tags", "topics"])])
def test_a_fixed_split_scores_as_training_and_testing_do(file, words):
    parts = result("split", file, *words, "-o", ".", "--test", 0.3)["parts"]
    train, test = (part["file"] for part in parts)
    mlimb("train", train, "-o", "m.mlimb", "--model", "br")
    found = result("compare", test, train, "--method", "br", "--method", "mlknn", "--repeats", 2)
    assert [own["dataset"] for own in found["results"]] == [file.stem] * 2
    assert found["results"][0]["metrics"] == pytest.approx(metrics(test, "--trained", "m.mlimb"))
    assert (found["leads"][0]["tests"], found["wilcoxon"], found["winner"]) == ([], None, None)


def test_a_tag_that_only_the_test_part_has_is_missed():
    write("t-train.csv", "x,t\n" + "".join(f"{j}.5,{'ab'[j > 9]}\n" for j in range(20)))
    write("t-test.csv", "x,t\n1.2,a|c\n18.2,b\n")
    (found,) = result("compare", "t-train.csv", "t-test.csv", "--tags", "t", "--method", "br")[
        "results"
    ]
    assert found["metrics"]["hamming"] == pytest.approx(1 / 6)


def test_a_test_part_that_was_trained_on_is_refused():
    with pytest.raises(m.MlimbError, match="equal training rows"):
        m.compare((generated(), generated().take(np.arange(40))), "br")


def test_parts_pair_within_a_folder():
    paths = ["a/C-train-sparse.arff", "a/C-test-sparse.arff", "b/C-test-sparse.arff"]
    assert list(paired(paths).values()) == [tuple(paths[:2]), (paths[2],)]


def test_copies_of_a_file_are_one_case():
    for name in "abc":
        m.save(generated().take(np.random.default_rng(ord(name)).permutation(120)), f"{name}.arff")
    m.save(generated(1), "d.arff")
    words = "compare", "a.arff", "b.arff", "c.arff", "d.arff", "--method", "br", "--method", "mlknn"
    done = mlimb(*words, "--format", "csv")
    assert "c.arff has much the same rows as a.arff" in done.err
    assert (
        result(*words)["cases"]
        == result("compare", "--scores", write("r.csv", done.out))["cases"]
        == 2
    )


@pytest.mark.parametrize("metric", ["macro_f1", "hamming"])
def test_tuning_sees_only_training_rows_and_picks_by_the_metric(metric, monkeypatch):
    data, sizes, fit = generated(rows=600), [], engine.fit
    monkeypatch.setattr(engine, "fit", lambda own, *rest: sizes.append(len(own)) or fit(own, *rest))
    (found,) = m.compare(
        data, "br:threshold=0.02|0.5|0.98,strength=1e6|1", cv=2, metric=metric, n_jobs=1
    ).results
    assert found.chosen == ["br:threshold=0.5,strength=1"] * 2
    assert (sizes.count(200), sizes.count(300), len(sizes)) == (36, 2, 38)
    assert found.metrics == cross_validated(data, found.chosen[0], cv=2)


def test_choices_multiply():
    candidates = recipe("a.R(k=3|5)+ml-ros:percent=10|20+br:base=tree|a.B(c=1|2)").candidates
    assert len(set(map(str, candidates))) == 12


def test_train_tunes_too():
    words = "--model", "br", "--strength", "1e6|1", "--metric", "mean_risk"
    assert result("train", MACHINES, "-o", "m.mlimb", *words)["method"] == "br:strength=1"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "arff"])
def test_saved_predictions_give_the_pooled_figures(suffix):
    words = POSTS, "--tags", "topics"
    found = result(
        "evaluate", *words, "--cv", 3, "--threshold", "f1", "--save-predictions", f"p.{suffix}"
    )
    assert metrics(*words, "--predictions", f"p.{suffix}") == pytest.approx(found["pooled"])


def test_saved_predictions_have_ids_and_folds():
    words = POSTS, "--tags", "topics"
    found = result("evaluate", *words, "--cv", 3, "--model", "br", "--save-predictions", "p.csv")
    saved = pd.read_csv("p.csv")
    assert saved["post_id"].tolist() == pd.read_csv(POSTS)["post_id"].tolist()
    assert set(saved["fold"]) == {1, 2, 3}
    saved.sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    assert metrics(*words, "--predictions", "shuffled.csv") == pytest.approx(found["pooled"])


def test_a_wrong_label_heads_the_mistakes():
    frame = pd.read_csv(POSTS)
    text = "My fig: slugs come at night, aphids on the buds, tiny beetles, holes in the leaves."
    frame.loc[7, ["text", "topics"]] = text, None
    frame.to_csv("t.csv", index=False)
    words = "evaluate", "t.csv", "--tags", "topics", "--cv", 3, "--threshold", "f1", "--errors", 50
    errors = result(*words)["errors"]
    distances = [abs(own["score"] - (own["kind"] == "miss")) for own in errors]
    assert (len(errors), distances) == (50, sorted(distances, reverse=True))
    planted = next(own for own in errors if own["row"] == 8 and own["label"] == "pests")
    assert (planted["id"], planted["kind"], planted["text"]) == ("p0008", "false alarm", text)
    assert "(p0008): false alarm on 'pests'" in mlimb(*words).out


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.mlimb"
    m.DMBRC().fit(m.load(POSTS, tags="topics").take(np.arange(60))).save(path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("format", "words"),
    [
        *(
            (format, words)
            for format in ("csv", "tsv", "json", "parquet")
            for words in (["--scores"], ["--as", "tags", "--id", "post_id"])
        ),
        ("arff", ["--scores", "--id", "post_id"]),
        ("arff", []),
        ("fasttext", []),
    ],
)
def test_evaluate_reads_everything_that_predict_writes(model, format, words):
    shutil.copy(POSTS, "t.csv")
    written = mlimb("predict", "t.csv", "--trained", model, "--format", format, *words).stdout
    expected = metrics("t.csv", "--trained", model, "--allow-seen")
    found = result("evaluate", "t.csv", "--tags", "topics", "--predictions", "-", stdin=written)[
        "metrics"
    ]
    assert found["macro_f1"] == expected["macro_f1"]
    assert found["macro_auc"] == (
        pytest.approx(expected["macro_auc"], abs=1e-3) if "--scores" in words else None
    )


def test_saved_predictions_are_matched_by_their_row_numbers():
    data = generated()
    frame = pd.DataFrame(data.X).add_prefix("f").rename(columns={"f0": "row"})
    path = csv("t.csv", frame.join(pd.DataFrame(data.Y).add_prefix("y")))
    words = "evaluate", path, "--labels", -6
    found = result(*words, "--cv", 2, "--model", "br", "--save-predictions", "p.csv")
    csv("sorted.csv", pd.read_csv("p.csv").sort_values("fold"))
    again = result(*words, "--predictions", "sorted.csv")
    assert again["metrics"]["macro_f1"] == pytest.approx(found["pooled"]["macro_f1"])


def test_a_score_does_not_depend_on_the_other_methods_of_a_study():
    data, spec = generated(), "br:base=blend,threshold=y0:f1"
    alone, after = (m.compare({"d": data}, own, cv=2) for own in ([spec], ["dmbrc", spec]))
    assert list(alone.table()["d"].values()) == list(after.table()["d"].values())[1:]


def test_a_study_refuses_one_methods_own_way_of_reading_the_data():
    with pytest.raises(m.MlimbError, match="nominal cannot be one method's"):
        m.compare(generated(), [m.BinaryRelevance(nominal=[0])])


def test_a_foreign_suffix_for_predictions_is_refused_before_the_data_is_read():
    done = mlimb("evaluate", "absent.arff", "--cv", 2, "--save-predictions", "p.npz", status=2)
    assert "--save-predictions writes" in done.err
