"""Any input gives a result or a clean error. `HYPOTHESIS_PROFILE=long` tries far more."""

import io

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import CASES, FORMAT_1, NOISE, arff, damaged, read, same, write

from mlimb_cli import MlimbError, load, measure, save
from mlimb_cli.formats.arff import cells, reader
from mlimb_cli.formats.arff.tokens import quote, tokenize, unquote
from mlimb_cli.formats.metadata.mulan_xml import read_xml

FEATURES = ["x numeric", "c {p,'q r','long, long value',\"it's\"}", "s string"]
VALUES = [
    ["0", "1", "?", "'1'"],
    ["0", "1", '"0"'],
    ["0", "7", "-1.5", "1e3", "?", "'2.25'", "+.5", "5.", "1d", "NaN", "-Infinity", "1234567.891"],
    ["p", "'q r'", "'long, long value'", "it's", "'it\\'s'", "?"],
    ["w", "''", "'?'", "?", "'50% {a}'", "'a\\\\'", "\"say 'x'\"", "é", "a\\'b"],
]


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


def survives(name, content, **options):
    """Either it is refused, or it loads whole and can be written and read again."""
    try:
        data = read(content, name, **options)
        rows = data.X.shape[0]
    except MlimbError as error:
        assert error.file
        return
    assert measure(data).rows == rows == len(data.Y)
    save(data, "again.arff", to="meka")
    again = load("again.arff")
    same(again.Y, data.Y)
    same(again.all_features, data.all_features)


@given(
    damaged([p.read_bytes() for p in sorted([*CASES.glob("*/*.arff"), *FORMAT_1.glob("*.arff")])])
)
def test_damaged_arff(content):
    survives("t.arff", content)


@given(
    damaged(
        [b'x,c,a,b\n1.5,"p, q",1,0\n,r,0,1\n', b"Title\n\nx;d;a;b\n1,5;2020-01-02;yes;no\n2;;0;1\n"]
    )
)
def test_damaged_csv(content):
    survives("t.csv", content, labels=-2)


@given(
    damaged(
        [
            b"x,t,mlimb_origin\n1,a|b,row 1\n2,\"['a' 'c']\",row 2 copies 1\n"
            b"3,<a><b>,row 3 from 1\n",
            b'x,t\n1,"{""choices"": [""a""]}"\n2,"{a,""b c""}"\n3,"c(""a"", ""b"")"\nTotal,6\n',
            b'x\tt\n"1\t[1, 0, 1]\n2\t[0. 1. 0.]\n',
        ]
    )
)
def test_damaged_tags(content):
    survives("t.csv", content, tags="t")


@given(damaged([b"0,2 1:0.5 3:1\n 2:1\n1\n", *(p.read_bytes() for p in FORMAT_1.glob("*.libsvm"))]))
def test_damaged_libsvm(content):
    survives("t.libsvm", content)


@given(
    damaged(
        [
            b'{"x": 1.5, "m": {"v": [0.5, 1]}, "t": ["a"]}\n{"x": null, "t": {"a": 1, "b": 0}}\n',
            b'[{"x": "p", "t": "a|b"},\n {"x": "q", "t": []}]',
        ]
    )
)
@example(b'{"x": "p", "t": "\\u0000a|b"}\n{"x": "q", "t": []}')
def test_damaged_json_lines(content):
    survives("t.jsonl", content, tags="t")


@given(damaged([b"__label__a __label__b one two\n\nthree __label__a\n"]))
def test_damaged_fasttext(content):
    survives("t.txt", content)


@given(
    damaged(
        [
            (CASES.parent / "tables" / "hmc-arff" / "input.arff").read_bytes(),
            b"@attribute x real\n@attribute c hierarchical root/a,a/b,c/b\n@data\n1,b\n2,a@c\n",
        ]
    )
)
def test_damaged_clus(content):
    survives("t.arff", content)


@given(damaged([path.read_bytes() for path in sorted(CASES.glob("*/*.xml"))]))
def test_damaged_xml(content):
    try:
        tree = read_xml(write("t.xml", content))
    except MlimbError as error:
        assert error.file == "t.xml"
    else:
        assert tree and all(parent is None or parent in tree for parent in tree.values())
