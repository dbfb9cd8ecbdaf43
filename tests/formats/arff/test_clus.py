"""Clus's hierarchical ARFF."""

import pytest
from support import mlimb, read, same

import mlimb_cli as m


def clus(classes, *cells):
    rows = "".join(f"{j},{cell},0.5\n" for j, cell in enumerate(cells))
    declared = f"@attribute id key\n@attribute class hierarchical {classes}\n@attribute x numeric"
    return read(f"@relation t\n{declared}\n@data\n{rows}")


def labelsets(data):
    return [{n for n, cell in zip(data.label_names, y, strict=True) if cell == 1} for y in data.Y]


@pytest.mark.parametrize("classes", ["a,a/b,a/c,d/e", "a/b,a/c,d/e", ""])
def test_a_row_has_its_classes_and_all_above_them(classes):
    data = clus(classes, "a/b@d/e", "a/c", "?")
    assert labelsets(data) == [{"a", "a/b", "d", "d/e"}, {"a", "a/c"}, set()]
    assert data.Y[2].tolist() == [-1] * 5
    assert data.schema.hierarchy == {"a/b": "a", "a/c": "a", "d/e": "d"}


def test_a_graph_is_declared_by_its_edges():
    data = clus("root/a,root/b,a/c,b/c,c/d", "d", "b")
    assert labelsets(data) == [{"a", "b", "c", "d"}, {"b"}]


@pytest.mark.parametrize(
    ("classes", "cell", "message"), [("a,a/b", "a/x", "'a/x' is not in"), ("a/b,b/a", "a", "cycle")]
)
def test_faults(classes, cell, message):
    with pytest.raises(m.MlimbError, match=message):
        clus(classes, cell)


def test_it_is_written_as_ordinary_arff():
    data = clus("a,a/b,c", "a/b", "c", "a", "a@c")
    mlimb("resample", "t.arff", "-o", "o.arff")
    same(m.load("o.arff").Y, data.Y)
    assert m.load("o.arff").schema.hierarchy == {"a/b": "a"}
