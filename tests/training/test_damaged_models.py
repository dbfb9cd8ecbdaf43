"""A damaged model file predicts or is refused."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from support import FORMAT_1, damaged, write

from mlimb_cli import MlimbError, load_model
from mlimb_cli.training.model_file import read_model


def predicts_or_refuses(path):
    try:
        model = load_model(path)
    except MlimbError as error:
        assert error.file == path
        return
    rows = np.ones((3, len(model.feature_names)))
    if read_model(path).texts:
        rows = pd.DataFrame("1", range(3), model.feature_names)
    with np.errstate(all="ignore"):
        predicted = model.predict(rows)
    assert predicted.shape == (3, len(model.label_names))


MODEL_FILES = [path.read_bytes() for path in sorted(FORMAT_1.parent.glob("*/*.mlimb"))]


@given(damaged(MODEL_FILES))
def test_damaged_model_bytes(content):
    predicts_or_refuses(write("m", content))


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


@given(st.sampled_from(MODEL_FILES), st.data())
def test_a_sound_zip_with_unsound_contents(content, data):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    name = data.draw(st.sampled_from(["manifest.json"] * len(entries) + list(entries)))
    if name == "manifest.json":
        manifest = json.loads(entries[name])
        node, key = data.draw(st.sampled_from(list(places(manifest))))
        node[key] = data.draw(
            st.sampled_from([None, -1, 0, 1, 10**12, 0.5, True, "0.npy", "trees", [], {}])
        )
        entries[name] = json.dumps(manifest).encode()
    else:
        array = np.load(io.BytesIO(entries[name]))
        if array.size and data.draw(st.booleans()):
            array.flat[data.draw(st.integers(0, array.size - 1))] = data.draw(
                st.sampled_from([-2, -1, 0, 3, 10**9])
            )
        else:
            array = data.draw(
                st.sampled_from([array[1:], array[:0], array.T, array.astype(float), array[None]])
            )
        np.save("array.npy", array)
        entries[name] = Path("array.npy").read_bytes()
    with zipfile.ZipFile("m", "w") as archive:
        for entry in entries.items():
            archive.writestr(*entry)
    predicts_or_refuses("m")
