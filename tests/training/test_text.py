"""Models of text: what they learn, what they hold out, and how they read new files."""

import json

import numpy as np
import pandas as pd
import pytest
from support import POSTS, REAL, cross_validated, csv, metrics, mlimb, result, same, trained, write

import mlimb_cli as m
from mlimb_cli.core.neighbours import nearest
from mlimb_cli.evaluation.results_folder import content_key
from mlimb_cli.learners import words
from mlimb_cli.learners.span_solver import minimise
from mlimb_cli.recipes.methods import LEARNERS, MODELS, RESAMPLERS
from mlimb_cli.resampling.synthesis import neighbour_space


@pytest.fixture(scope="module")
def posts():
    return m.load(POSTS, tags="topics")


def spoken(rng, rows, vocabulary, joiner=" ", length=8):
    """Texts of random words. The first two words of the vocabulary are the labels."""
    chosen = rng.integers(len(vocabulary), size=(rows, length))
    y = np.column_stack([(chosen == j).any(axis=1) for j in range(2)])
    return [joiner.join(vocabulary[j] for j in row) for row in chosen], y


def gibberish(rng, count, letters="abcdefghijklmnop", size=6):
    return ["".join(rng.choice(list(letters), size)) for _ in range(count)]


def auc(model, x, y):
    return m.evaluate(y, model.predict(x), model.predict_proba(x)).metrics["macro_auc"]


@pytest.mark.parametrize(
    "spec",
    [*MODELS, *(f"br:base={base}" for base in LEARNERS), "cc:base=blend", "dmbrc:partition=kmeans"],
)
def test_every_model_learns_from_text_and_keeps_it_in_its_file(posts, spec):
    training, test = posts.take(np.arange(450)), posts.take(np.arange(450, 600))
    model = m.Classifier(spec).fit(training)
    model.save("m.mlimb")
    assert auc(model, test, test) > 0.7
    same(m.load_model("m.mlimb").predict_proba(test), model.predict_proba(test))


@pytest.mark.parametrize(
    ("letters", "size", "joiner"),
    [
        ("абвгдежзиклмноп", 6, " "),
        ("天地人山川日月木水火金土東西南北", 2, ""),
        ("กขคงจฉชซญดตถทนบ", 4, ""),
        ("CNOcno()=#12", 4, ""),
    ],
)
def test_any_script_is_learnt(rng, letters, size, joiner):
    texts, y = spoken(rng, 700, gibberish(rng, 40, letters, size), joiner)
    assert auc(m.DMBRC().fit(texts[:500], y[:500]), texts[500:], y[500:]) > 0.93


def test_strings_keep_their_case(rng):
    texts, y = spoken(rng, 700, ["ccn", "CCO", "CCN", "cco", *gibberish(rng, 30, "SPF()", 3)], "")
    assert auc(m.DMBRC().fit(texts[:500], y[:500]), texts[500:], y[500:]) > 0.95


def test_a_new_form_of_a_word_counts_as_that_word(rng):
    vocabulary = gibberish(rng, 40, size=9)
    texts, y = spoken(rng, 700, vocabulary)
    inflected = [text.replace(" ", "s ") + "s" for text in texts[500:]]
    assert auc(m.DMBRC().fit(texts[:500], y[:500]), inflected, y[500:]) > 0.9


@pytest.mark.parametrize("spec", ["dmbrc", "br"])
@pytest.mark.parametrize("numbers", [1, 40])
def test_neither_text_nor_numbers_drown_the_other(rng, spec, numbers):
    texts, y = spoken(rng, 900, gibberish(rng, 200), length=30)
    x = pd.DataFrame(rng.normal(size=(900, numbers))).add_prefix("x").assign(remarks=texts)
    y[:, 1] = x["x0"] > 1
    model = m.Classifier(spec).fit(x[:600], y[:600])
    found = m.evaluate(y[600:], model.predict(x[600:]), model.predict_proba(x[600:]))
    assert min(label.auc for label in found.per_label) > (0.97 if spec == "dmbrc" else 0.8)


def test_empty_short_and_long_texts(rng):
    texts, y = spoken(rng, 300, gibberish(rng, 40))
    odd = ["", None, "a", "?!", " ".join(texts * 30), "x" * 100_000]
    model = m.DMBRC().fit([*texts, *odd], np.vstack([y, np.zeros((6, 2))]))
    scores = model.predict_proba(odd)
    same(scores[0], scores[1])
    same(np.vstack([model.predict_proba({"text": [text]}) for text in odd]), scores)


@pytest.mark.parametrize("resampler", ["", *(f"{name}+" for name in RESAMPLERS)])
def test_shuffled_labels_are_not_learnt(rng, resampler):
    texts, _ = spoken(rng, 900, gibberish(rng, 300))
    data = m.as_dataset(texts, rng.random((900, 6)) < np.geomspace(0.5, 0.1, 6))
    assert cross_validated(data, f"{resampler}dmbrc", cv=3)["macro_auc"] == pytest.approx(
        0.5, abs=0.05
    )


def test_copies_of_a_text_are_held_out_together(rng):
    texts, _ = spoken(rng, 300, gibberish(rng, 300))
    y = np.tile(rng.random((300, 4)) < 0.3, (3, 1))
    data = m.as_dataset([*texts, *map(str.upper, texts), *texts], y)
    assert cross_validated(data, "dmbrc", cv=3)["macro_auc"] < 0.58
    assert np.mean([label["fnr"] for label in m.DMBRC().fit(data).per_label_]) > 0.4


def test_resamplers_find_neighbours_by_text():
    texts = ["red ripe apples", "old rusty pump", "", "ripe red plums", "the pump is rusty"]
    z = neighbour_space(m.as_dataset(texts, np.eye(5)))[1]
    assert nearest(z, 1)[[0, 1, 3, 4], 0].tolist() == [3, 4, 0, 1]


def test_a_studys_key_covers_the_text():
    keys = {content_key(m.as_dataset(["a b", last], [[1], [0]])) for last in ("c", "d", "d")}
    assert len(keys) == 2


def test_the_solver_reaches_scikit_learns_minimum(rng):
    from sklearn.linear_model import Ridge
    from sklearn.svm import LinearSVC

    z = (rng.normal(size=(80, 120)) / 8).astype(np.float32)
    t = np.sign(z[:, :1] + 0.1 * rng.normal(size=(80, 1))).astype(np.float32)
    weights = rng.uniform(0.5, 2, t.shape).astype(np.float32)
    machine = LinearSVC(C=0.5 / 3, intercept_scaling=100, tol=1e-8, dual=False)
    for hinge, theirs in ((False, Ridge(3)), (True, machine)):
        a, _ = minimise(lambda a: z @ (z.T @ a), t, weights, 3, 60, hinge)
        slopes = theirs.fit(z, t[:, 0], weights[:, 0]).coef_
        np.testing.assert_allclose((z.T @ a).ravel(), slopes.ravel(), atol=2e-3)


def test_dropping_the_least_slopes_costs_little(rng, monkeypatch):
    texts, y = spoken(rng, 900, gibberish(rng, 400), length=40)
    monkeypatch.setattr(words, "_MOST_SLOPES", 0)
    model = m.DMBRC().fit(texts[:600], y[:600])
    model.save("m.mlimb")
    weights = model.model_._model.classifier.scorer.scorer.parts[-1].weights
    assert weights.nnz < weights.shape[0]
    assert auc(m.load_model("m.mlimb"), texts[600:], y[600:]) > 0.97


def test_train_says_what_it_took_for_text():
    summary = result("train", POSTS, "--tags", "topics", "-o", "m.mlimb")
    assert [(text["name"], text["by"]) for text in summary["texts"]] == [("text", "words")]
    assert summary["left_out"] == ["post_id"]
    assert (
        "--text"
        in mlimb("train", POSTS, "--tags", "topics", "--ignore", "text", "-o", "m", status=1).err
    )


def test_text_overrules_and_goes_with_the_parts(rng):
    texts, y = spoken(rng, 400, gibberish(rng, 40, "CNO()=", 4), "")
    csv("t.csv", pd.DataFrame({"smiles": texts, "a": y[:, 0] * 1, "b": y[:, 1] * 1}))
    mlimb("split", "t.csv", "--labels", -2, "--text", "smiles", "-o", ".", "--test", 0.3)
    assert result("train", "t-train.csv", "-o", "m.mlimb")["texts"][0]["by"] == "letters"
    assert metrics("t-test.csv", "--trained", "m.mlimb")["macro_auc"] > 0.85


@pytest.mark.parametrize("labels", [4, 12])
@pytest.mark.parametrize(
    "spell",
    [
        lambda names, row: ", ".join(names[row]),
        lambda names, row: "".join(names[row][:1]),
        lambda names, row: str(np.flatnonzero(row).tolist()),
        lambda names, row: row.astype(float),
    ],
)
def test_a_column_that_gives_the_labels_away_is_left_out(rng, labels, spell):
    names, y = np.array(gibberish(rng, labels)), rng.random((200, labels)) < 0.4
    x = {"size": rng.normal(size=200), "genres": [spell(names, row) for row in y]}
    data = m.as_dataset(x, y, label_names=names.tolist())
    assert (data.feature_names, data.texts) == (["size"], {})


def test_a_category_of_label_names_that_only_predicts_them_stays(rng):
    names, y = np.array(gibberish(rng, 4)), rng.random((200, 4)) < 0.4
    earlier = names[(y + 1.5 * rng.random(y.shape)).argmax(axis=1)]
    data = m.as_dataset(
        {"size": rng.normal(size=200), "earlier": earlier}, y, label_names=names.tolist()
    )
    assert data.feature_names == ["size", "earlier"]


@pytest.mark.parametrize("ending", ["", "."])
def test_reposts_are_held_out_together(rng, ending):
    texts, _ = spoken(rng, 300, gibberish(rng, 300))
    x = {"post": [*texts, *(text + ending for text in texts)], "votes": rng.normal(size=600)}
    data = m.as_dataset(x, np.tile(rng.random((300, 4)) < 0.3, (2, 1)))
    assert cross_validated(data, "dmbrc", cv=3)["macro_auc"] < 0.58
    with pytest.warns(match="texts in 'post' repeat"):
        model = m.DMBRC().fit(data)
    assert np.mean([label["fnr"] for label in model.per_label_]) > 0.4
    assert "post" in model.model_.feature_names


@pytest.mark.parametrize("pattern", ["/data/docs/d{}.pdf", "https://example.org/{}", "scan {}.png"])
def test_a_path_that_repeats_is_a_group(rng, pattern):
    documents = np.arange(400) // 4
    x = {"file": list(map(pattern.format, documents)), "x": rng.normal(size=400)}
    data = m.as_dataset(x, (rng.random((100, 4)) < 0.3)[documents])
    assert data.feature_names == ["x"]
    assert not set.intersection(*(set(documents[rows]) for rows in m.stratified_split(data)))


def test_prose_in_a_categorical_column_is_text(posts):
    assert m.as_dataset(pd.DataFrame({"b": pd.Categorical(posts.texts["text"])}), posts.Y).texts


def test_an_empty_text_that_is_all_of_its_row_gets_a_prediction(posts):
    model = m.DMBRC().fit(posts)
    model.save("m.mlimb")
    csv("new.csv", pd.DataFrame({"text": ["slugs", "", "frost", None]}))
    assert len(mlimb("predict", "new.csv", "--trained", "m.mlimb").out.splitlines()) == 5
    assert model.predict([None]).shape == (1, 6)


@pytest.mark.parametrize("suffix", ["arff", "parquet", "jsonl", "ft", "tsv"])
def test_every_format_gives_the_same_model(posts, suffix):
    m.save(posts, f"p.{suffix}")
    expected = m.DMBRC().fit(posts).predict_proba(posts)
    other = m.load(f"p.{suffix}")
    same(m.DMBRC().fit(other).predict_proba(other), expected)


def test_a_few_new_rows_are_read_as_text_too(posts):
    model = m.Classifier("br:base=blend,threshold=f1").fit(posts)
    model.save("m.mlimb")
    write("new.csv", "text\nslugs come at night\n42\nslugs come at night\n")
    found = mlimb("predict", "new.csv", "--trained", "m.mlimb", "--as", "tags").out.splitlines()
    assert [json.loads(line.strip('"').replace('""', '"')) for line in found[1:]] == [
        ["pests"],
        [],
        ["pests"],
    ]
    for data in (m.load("new.csv", unlabelled=True), m.load("new.csv", like=model)):
        assert model.predict(data).sum(axis=1).tolist() == [1, 0, 1]


def test_seen_and_emptied_texts_are_noticed(posts):
    m.DMBRC().fit(posts).save("m.mlimb")
    assert "600 of its 600" in mlimb("evaluate", POSTS, "--trained", "m.mlimb", status=1).err
    csv("new.csv", pd.read_csv(POSTS).assign(text=""))
    assert (
        "empty in most rows, unlike in training: 'text'."
        in mlimb("predict", "new.csv", "--trained", "m.mlimb").err
    )


def test_an_array_cannot_stand_in_for_text(posts):
    with pytest.raises(m.MlimbError, match="reads text from 'text'"):
        m.api.predictor.Predictor(trained(posts, "br")).predict(np.zeros((2, 1)))


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "macro", "micro", "risk"),
    [
        ("goemotions", 0.495, 0.565, 0.185),
        ("hoc", 0.79, 0.785, 0.105),
        ("cooking", 0.475, 0.565, 0.235),
    ],
)
def test_public_texts(name, macro, micro, risk):
    model = m.DMBRC().fit(m.load(REAL / "text" / f"{name}-train.csv.gz", tags="tags")).model_
    test = m.load(REAL / "text" / f"{name}-test.csv.gz", like=model)
    with pytest.warns(match="label_names") if name == "cooking" else np.errstate():
        balanced, by_f1 = (
            m.evaluate(test, own.predict(test)).metrics
            for own in (model, model.adjust(threshold="f1"))
        )
    assert balanced["mean_risk"] <= risk
    assert by_f1["macro_f1"] >= macro
    assert by_f1["micro_f1"] >= micro
