"""Labels as people and tools write them. We never invent a label."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import csv, generated, mlimb, read, resampled, same

import mlimb_cli as m
from mlimb_cli import MlimbError, load

ROWS = [["rust"], ["rust", "dark mould"], [], ["scab", "dark mould", "rust"], ["scab"]]


def tags_of(data):
    return [{data.label_names[j] for j in np.flatnonzero(row == 1)} for row in data.Y]


def tagged(cells, **options):
    return load(
        csv("t.csv", pd.DataFrame({"x": np.arange(len(cells)) / 4, "t": cells})),
        tags="t",
        **options,
    )


def quoted(tags, quote='"'):
    return [quote + tag + quote for tag in tags]


STYLES = {
    "pipes": "|".join,
    "lines": "\n".join,
    "quoted": lambda tags: ", ".join(quoted(tags)),
    "python list": str,
    "python tuple": lambda tags: str(tuple(tags)),
    "python set": lambda tags: str(set(tags)),
    "numpy": lambda tags: str(np.array(tags)),
    "numpy repr": lambda tags: repr(np.array(tags, object)),
    "numpy scalars": lambda tags: str(list(np.array(tags))),
    "json": json.dumps,
    "json map": lambda tags: json.dumps({"other": False} | dict.fromkeys(tags, True)),
    "records": lambda tags: str([{"id": 1, "name": tag} for tag in tags]),
    "label studio": lambda tags: tags[0] if len(tags) == 1 else json.dumps({"choices": tags}),
    "postgres": lambda tags: "{" + ",".join(f'"{t}"' if " " in t else t for t in tags) + "}",
    "sql": lambda tags: "ARRAY[" + ", ".join(quoted(tags, "'")) + "]" if tags else "NULL",
    "spark": lambda tags: "[" + ", ".join(tags) + "]",
    "r": lambda tags: f"c({', '.join(quoted(tags))})" if tags else "character(0)",
    "stack exchange": lambda tags: "".join(f"<{tag}>" for tag in tags),
}


@pytest.mark.parametrize("style", STYLES)
def test_lists_as_tools_print_them(style):
    assert tags_of(tagged(list(map(STYLES[style], ROWS)))) == list(map(set, ROWS))


@pytest.mark.parametrize("spell", [str, json.dumps])
def test_quoted_tags_may_hold_anything(spell):
    tags = ["a, b", "it's", 'say "x"', "é|[x]", "C#", "back\\slash"]
    assert tags_of(tagged([spell(tags), spell(tags[:1])])) == [set(tags), {"a, b"}]


@pytest.mark.parametrize(
    "spell",
    [
        lambda y: str(y.tolist()),
        str,
        lambda y: str(y.astype(float)),
        lambda y: str(y.astype(bool).tolist()),
        lambda y: ",".join(map(str, y)),
        lambda y: "".join(map(str, y)),
    ],
)
def test_vectors(spell):
    y = np.eye(12, dtype=int)[[0, 11, 2]] | np.eye(12, dtype=int)[[10, 11, 0]]
    data = tagged(list(map(spell, y)))
    assert data.label_names == list(map(str, range(12)))
    same(data.Y, y)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["[0, 1]", "[1]", "[0]"], [{"0", "1"}, {"1"}, {"0"}]),
        (["[3 14]", "[ 1  3]"], [{"3", "14"}, {"1", "3"}]),
        (["3.0", "", "12.0"], [{"3"}, set(), {"12"}]),
        (["101", "110", "101"], [{"101"}, {"110"}, {"101"}]),
        (["C#", "TCP/IP", "R&D", "c"], [{"C#"}, {"TCP/IP"}, {"R&D"}, {"c"}]),
        (["food-safety", "food", "safety"], [{"food-safety"}, {"food"}, {"safety"}]),
        (["CI/CD|CI", "CD", "(none)"], [{"CI/CD", "CI"}, {"CD"}, {"(none)"}]),
    ],
)
def test_innocent_tags(cells, expected):
    assert tags_of(tagged(cells)) == expected


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["a", "b", "a/b"], "--tag-separator with '/'"),
        (["a", "b", "a + b"], "--tag-separator with '\\+'"),
        (["a#b", "b#c", "a#c", "a#b#c"], "--tag-separator with '#'"),
        (["[a]", "[b]", "[a b]"], "--tag-separator"),
        (["a|b", "a;b"], "--tag-separator"),
        (["['a']", "['a', 'b"], "line 3.*no whole list"),
        (["['a' ... 'z']"], "no whole list"),
        (['{"score": "high"}'], "no whole list"),
        (["[1, 0, 1]", "[1, 0]"], "differ in length"),
        (["[0.2, 0.9]"], "more than 0 and 1"),
    ],
)
def test_what_cannot_be_split_is_asked_about(cells, words):
    with pytest.raises(MlimbError, match=words):
        tagged(cells)


def test_spellings_are_one_unless_kept_apart():
    cells = ["Caf\u00e9", "cafe\u0301|b", "Caf\u00e9|B", "b"]
    data = tagged(cells)
    assert (data.label_names, data.labels.counts.tolist()) == (["Caf\u00e9", "b"], [3, 3])
    assert "--exact-text" in data.notes[0]
    assert len(tagged(cells, exact_text=True).label_names) == 4


@pytest.mark.parametrize(
    ("options", "y"),
    [
        ({}, [[1, 0], [0, 1]]),
        ({"blank_label": "unknown"}, [[1, -1], [-1, 1]]),
        ({"missing": [""]}, [[1, -1], [-1, 1]]),
    ],
)
def test_ones_among_blanks(options, y):
    assert read("x,a,b\n1,1,\n2,,1\n", "t.csv", labels=-2, **options).Y.tolist() == y


def test_a_part_without_zeros_keeps_its_unknown_cells():
    Path("t.csv").write_text("x,a,b\n1,1,\n2,,1\n3,0,1\n4,1,\n")
    mlimb("split", "t.csv", "--labels", -2, "-o", "d", "--test", 0.5)
    parts = [load(f"d/t-{part}.csv").Y for part in ("train", "test")]
    assert (np.concatenate(parts) == -1).sum() == 3


def test_a_test_file_is_split_as_the_training_file_was():
    training = tagged(["a|b", "b"])
    Path("u.csv").write_text('x,t\n1,"a|new, one|other, one"\n2,"last, one"\n')
    assert tags_of(load("u.csv", like=training)) == [{"a", "new, one", "other, one"}, {"last, one"}]
    Path("u.csv").write_text("x,t\n1,A;b\n")
    assert tags_of(load("u.csv", like=training)) == [{"a", "b"}]


def test_single_labels_with_a_column_that_repeats_are_not_long_format(rng):
    frame = pd.DataFrame(
        {
            "patient": np.repeat(np.arange(40), 5),
            "ward": rng.choice(list("pqrstuvw"), 200),
            "heat": rng.normal(size=200),
            "t": rng.choice(list("abc"), 200),
        }
    )
    assert len(load(csv("t.csv", frame), tags="t")) == 200


def test_an_items_rows_must_agree():
    content = "item,x,who,t\ni1,1,ann,a\ni1,,bob,b\ni2,2,ann,a\n"
    with pytest.raises(MlimbError, match=r"line 3.*--ignore 'who'"):
        read(content, "t.csv", tags="t", item="item")
    data = load("t.csv", tags="t", item="item", ignore="who")
    assert (data.X.tolist(), data.Y.tolist()) == ([[1], [2]], [[1, 1], [1, 0]])


def in_layout(layout):
    """A data frame of generated rows, and the options that read it."""
    data = generated(labels=4)
    frame = pd.DataFrame(data.X[:, :3].round(3), columns=list("pqr"))
    tags = [sorted(row) for row in tags_of(data)]
    if layout == "slots":
        return frame.join(pd.DataFrame([dict(enumerate(own)) for own in tags]).add_prefix("t")), [
            "--tags",
            "t*",
        ]
    if layout == "long":
        long = frame.assign(id=[f"i{n}" for n in range(120)], t=tags).explode("t")
        return long, ["--tags", "t", "--item", "id"]
    if layout == "vector":
        return frame.assign(t=[str(row) for row in data.Y.tolist()]), ["--tags", "t"]
    return frame.assign(t=list(map(STYLES[layout], tags))), ["--tags", "t"]


@pytest.mark.parametrize("method", ["ml-ros", "remedial+mlsmote"])
@pytest.mark.parametrize(
    "layout", ["pipes", "python list", "postgres", "stack exchange", "slots", "long", "vector"]
)
def test_resamplers_keep_the_layout(layout, method):
    frame, words = in_layout(layout)
    mlimb("resample", csv("t.csv", frame), *words, "-o", "r.csv", "--method", method)
    options = {"tags": words[1], "item": words[3] if layout == "long" else None}
    expected, _ = resampled(load("t.csv", **options), method)
    again = load("r.csv")
    assert list(pd.read_csv("r.csv")) == [*frame, "mlimb_origin"]
    same(again.Y, expected.Y)
    same(again.X, expected.X)
    same(again.provenance.added, expected.provenance.added)


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["NA", "NA|EU", "EU", "?"], {"EU": 2, "NA": 2}),
        (["a;#b", "b", "a"], {"a": 2, "b": 2}),
        (["tensor([1, 0, 1])", "tensor([0, 0, 1], device='cuda:0')"], {"0": 1, "1": 0, "2": 2}),
    ],
)
def test_tags_that_look_like_something_else(cells, counts):
    data = m.load(csv("t.csv", pd.DataFrame({"x": 1.5, "t": cells})), tags="t")
    assert dict(zip(data.label_names, (data.Y == 1).sum(axis=0), strict=True)) == counts


def test_a_list_in_prose_is_asked_about():
    frame = pd.DataFrame({"x": 1.5, "t": ["a, b and c", "b", "c"]})
    with pytest.raises(m.MlimbError, match="what separates"):
        m.load(csv("t.csv", frame), tags="t")
