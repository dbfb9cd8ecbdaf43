"""`--embed`, with a tiny encoder made here, and with a public one where that is in reach."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import POSTS, cross_validated, csv, mlimb, result, same

import mlimb_cli as m
from mlimb_cli.evaluation.results_folder import content_key
from mlimb_cli.features.encoder import Encoder
from mlimb_cli.features.onnx_encoder import OnnxEncoder

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

PUBLIC = "Xenova/all-MiniLM-L6-v2"
WORDS = [chr(0x4E00 + j) for j in range(1500)]  # No two share a letter.


def tiny_encoder(folder, seed=0):
    """Each word has a random vector, which it returns."""
    table = np.random.default_rng(seed).normal(size=(len(WORDS) + 1, 8)).astype(np.float32)
    describe = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "lookup",
        [describe("input_ids", onnx.TensorProto.INT64, ["rows", "tokens"])],
        [describe("states", onnx.TensorProto.FLOAT, ["rows", "tokens", 8])],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    opsets = [onnx.helper.make_opsetid("", 13)]
    Path(folder).mkdir()
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), f"{folder}/model.onnx"
    )
    vocabulary = {word: j for j, word in enumerate(["[UNK]", *WORDS])}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    Path(folder, "tokenizer.json").write_text(json.dumps(tokenizer))
    return table[1:]


@pytest.fixture
def table(rng):
    """Labels that follow the words' vectors, which few rows cannot teach word by word."""
    vectors = tiny_encoder("encoder")
    chosen = rng.integers(len(WORDS), size=(300, 6))
    y = vectors[chosen].mean(axis=1)[:, :2] > 0.2
    texts = [" ".join(WORDS[j] for j in row) for row in chosen]
    return csv("t.csv", pd.DataFrame({"text": texts, "a": y[:, 0] * 1, "b": y[:, 1] * 1}))


def test_a_text_is_the_mean_of_its_tokens():
    vectors = tiny_encoder("encoder")
    texts = [f"{WORDS[3]} {WORDS[5]}", WORDS[1], f"{WORDS[3]} {WORDS[5]}"]
    expected = np.array([vectors[3] + vectors[5], vectors[1], vectors[3] + vectors[5]])
    found = OnnxEncoder(Path("encoder"))(texts)
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected, axis=1)[:, None], 1e-5)


@pytest.mark.parametrize("spec", ["dmbrc", "mlsmote+br"])
def test_rows_are_embedded_once_for_all_folds(table, spec, monkeypatch):
    embedded, plain = m.load(table, labels=-2, embed="encoder"), m.load(table, labels=-2)
    monkeypatch.delattr(OnnxEncoder, "__call__")
    assert cross_validated(embedded, spec, cv=3)["macro_auc"] > 0.95
    assert cross_validated(plain, spec, cv=3)["macro_auc"] < 0.8
    assert content_key(embedded) != content_key(plain)


def test_a_model_knows_its_encoder_and_refuses_another(table):
    summary = result("train", table, "--labels", -2, "--embed", "encoder", "-o", "m.mlimb")
    assert "embedding ridge" in summary["members"]
    predict = "predict", table, "--trained", "m.mlimb", "--scores"
    expected = mlimb(*predict).out
    shutil.move("encoder", "moved")
    assert "not on this machine" in mlimb(*predict, status=1).err
    assert mlimb(*predict, "--embed", "moved").out == expected
    tiny_encoder("encoder", seed=1)
    for words in ((), ("--embed", "encoder")):
        assert "is not the encoder" in mlimb(*predict, *words, status=1).err


def test_a_name_in_a_model_file_is_never_downloaded(monkeypatch):
    monkeypatch.delattr("mlimb_cli.features.encoder._downloaded")
    with pytest.raises(m.MlimbError, match="Give --embed that name"):
        Encoder("someone/something", "0" * 40, "0" * 64, 8).open()


def test_a_fitted_estimator_can_be_pickled(table):
    data = m.load(table, labels=-2)
    model = m.DMBRC(embed="encoder").fit(data)
    same(pickle.loads(pickle.dumps(model)).predict_proba(data), model.predict_proba(data))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: Path("encoder/model.onnx").unlink(), "lacks"),
        (lambda: Path("encoder/model.onnx").write_bytes(b"junk"), "no encoder that can be run"),
        (lambda: shutil.rmtree("encoder"), "is no folder"),
    ],
)
def test_a_bad_encoder_is_named(table, spoil, message):
    spoil()
    assert (
        message
        in mlimb("train", table, "--labels", -2, "--embed", "encoder", "-o", "m", status=1).err
    )


@pytest.mark.slow
def test_a_public_encoder_knows_words_that_training_did_not_have():
    try:
        Encoder.named(PUBLIC)
    except m.MlimbError as error:
        pytest.skip(str(error))
    m.Classifier("br", embed=PUBLIC).fit(m.load(POSTS, tags="topics")).save("m.mlimb")
    model = m.load_model("m.mlimb")
    scores = model.predict_proba(["Caterpillars and other insects", "Freezing snowy weather"])
    pests, frost = (scores[:, model.label_names.index(name)] for name in ("pests", "frost"))
    assert pests[0] > pests[1]
    assert frost[1] > frost[0]
