"""Any input gives a result or a clean error. `HYPOTHESIS_PROFILE=long` tries far more."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CASES, ROOT, arff, read, same, write

from mlimb_cli import MlimbError, load, load_model, measure, save
from mlimb_cli.formats.arff import cells, reader
from mlimb_cli.formats.arff.tokens import quote, tokenize, unquote
from mlimb_cli.formats.mulan_xml import read_xml
from mlimb_cli.models import MODELS
from mlimb_cli.options import OPTIONS, flag
from mlimb_cli.recipe import as_flags, recipe
from mlimb_cli.resampling import RESAMPLERS

FEATURES = ["x numeric", "c {p,'q r','long, long value',\"it's\"}", "s string"]
VALUES = [
    ["0", "1", "?", "'1'"],
    ["0", "1", '"0"'],
    ["0", "7", "-1.5", "1e3", "?", "'2.25'", "+.5", "5.", "1d", "NaN", "-Infinity", "1234567.891"],
    ["p", "'q r'", "'long, long value'", "it's", "'it\\'s'", "?"],
    ["w", "''", "'?'", "?", "'50% {a}'", "'a\\\\'", "\"say 'x'\"", "é", "a\\'b"],
]
NOISE = [*",,  \t{}{}'\"%\\?019.e-+x\r\n\0", "nan(1)", "0x1", "00000000003", "{2}", "é"]


@st.composite
def rows(draw):
    values = [draw(st.sampled_from(choices)) for choices in VALUES]
    comma = draw(st.sampled_from([",", ", ", " ", "\t", ",,"]))
    text = comma.join(values)
    if draw(st.booleans()):
        order = draw(st.lists(st.integers(0, 4), unique=True))
        text = "{" + comma.join(f"{i} {values[i]}" for i in order) + "}"
    text += draw(st.sampled_from(["", "", ",", ",{2}", " {0.5}", " % it's", "%'a' {"]))
    for _ in range(draw(st.sampled_from([0, 0, 0, 0, 0, 1, 2]))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(NOISE)) + text[at + draw(st.integers(0, 1)) :]
    return text + draw(st.sampled_from(["\n", "\r\n", "\n\n"]))


def plainly(body, attributes):
    """The general tokenizer alone: the rows as cells and weight, or the first bad line."""
    converters = [
        *map(cells.label_converter, attributes[:2]),
        *map(cells.feature_converter, attributes[2:4]),
        cells.text,
    ]
    table = []
    for number, line in enumerate(io.StringIO(body, newline=""), 8):
        try:
            if tokens := tokenize(line.rstrip("\r\n")):
                row, _, weight = cells.split_row(tokens, 5)
                values = [
                    c(row[i]) if i in row else [0, 0, 0, 0, ""][i] for i, c in enumerate(converters)
                ]
                table.append([*values, cells.row_weight(weight or "1")])
        except (MlimbError, cells.CellError):
            return number
    return np.array(table, object).reshape(-1, 6)


@given(st.lists(rows(), max_size=6).map("".join), st.sampled_from([16, 1 << 20]))
def test_the_fast_scan_and_full_load_equal_the_general_tokenizer(body, block):
    expected = plainly(body, read(arff(FEATURES, "")).schema.attributes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "BLOCK_BYTES", block)
        if isinstance(expected, int):
            with pytest.raises(MlimbError) as caught:
                read(arff(FEATURES, body), most_faults=1)
            assert caught.value.line == expected
            with pytest.raises(MlimbError):
                _ = read(arff(FEATURES, body)).X
            return
        data = read(arff(FEATURES, body))
        same(data.Y, expected[:, :2].astype(int))
        same(data.X[:, :2], expected[:, 2:4].astype(float))
        assert data.column("s").tolist() == expected[:, 4].tolist()
        same(
            np.ones(len(data)) if data.weights is None else data.weights,
            expected[:, 5].astype(float),
        )


@given(st.text())
def test_any_text_survives_quoting(text):
    (token,) = tokenize(quote(text))
    assert unquote(token) == text and token != "?" and not set(token) & set("\r\n")


@st.composite
def damaged(draw, originals):
    content = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(content)))
        start = draw(st.integers(0, len(content)))
        insert = draw(
            st.binary(max_size=2)
            | st.sampled_from([*map(str.encode, NOISE), content[start : start + 12]])
        )
        content = content[:at] + insert + content[at + draw(st.integers(0, 8)) :]
    return content


def survives(name, content, **options):
    """Either it is refused, or it loads whole and can be written and read again."""
    try:
        data = read(content, name, **options)
        rows = data.X.shape[0]
    except MlimbError as error:
        assert error.file
        return
    assert measure(data).rows == rows == len(data.Y)
    with suppress(MlimbError):
        save(data, "again.arff", to="meka")
        same(load("again.arff").Y, data.Y)


STORED = ROOT / "tests" / "stored"


@given(damaged([p.read_bytes() for p in sorted([*CASES.glob("*/*.arff"), *STORED.glob("*.arff")])]))
def test_damaged_arff(content):
    survives("t.arff", content)


@given(
    damaged(
        [b'x,c,a,b\n1.5,"p, q",1,0\n,r,0,1\n', b"Title\n\nx;d;a;b\n1,5;2020-01-02;yes;no\n2;;0;1\n"]
    )
)
def test_damaged_csv(content):
    survives("t.csv", content, labels=-2)


@given(damaged([b"0,2 1:0.5 3:1\n 2:1\n1\n", *(p.read_bytes() for p in STORED.glob("*.libsvm"))]))
def test_damaged_libsvm(content):
    survives("t.libsvm", content)


@given(damaged([path.read_bytes() for path in sorted(CASES.glob("*/*.xml"))]))
def test_damaged_xml(content):
    try:
        tree = read_xml(write("t.xml", content))
    except MlimbError as error:
        assert error.file == "t.xml"
    else:
        assert tree and all(parent is None or parent in tree for parent in tree.values())


WORDS = [
    *MODELS,
    *RESAMPLERS,
    *map(flag, OPTIONS),
    *"+:,= ",
    "1",
    "0.5",
    "-1",
    "nan",
    "1e+3",
    "f1",
    "tree",
    "no-",
    "0:1",
]


@given(st.lists(st.sampled_from(WORDS), max_size=9).map("".join) | st.text(max_size=9))
def test_any_spec(text):
    try:
        parsed = recipe(text)
    except MlimbError as error:
        assert error.status == 2
    else:
        assert recipe(str(parsed)).settings() == parsed.settings() and as_flags(parsed)


def predicts_or_refuses(path):
    try:
        model = load_model(path)
    except MlimbError as error:
        assert error.file == path
        return
    with np.errstate(all="ignore"):
        predicted = model.predict(np.ones((3, len(model.feature_names))))
    assert predicted.shape == (3, len(model.label_names))


MODEL_FILES = [path.read_bytes() for path in sorted(STORED.glob("*.mlimb"))]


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
