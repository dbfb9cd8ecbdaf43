"""Which attributes are labels, and how our output says so."""

from pathlib import Path

import pytest
from support import CASES, arff, mlimb, read, result, write

from mlimb_cli import MlimbError, load

FOUR = ["c {0,1}", "d {0,1}"], "1,0,0,1\n1,1,0,0\n1,0,1,0\n"
FILTER = "-weka.filters.unsupervised"


def xml(*names):
    return "<labels>" + "".join(f'<label name="{name}"/>' for name in names) + "</labels>"


@pytest.mark.parametrize(
    ("relation", "labels"),
    [
        ("'t: -C -2'", "cd"),
        ("'t:-c 1 -R'", "a"),
        ("'t: -I 0 -C  3'", "abc"),
        ("'-C 2'", "ab"),
        (f"'t: -C 2{FILTER}.instance.Randomize-S42'", "ab"),
        (f"'t: -C -1{FILTER}.attribute.Normalize-S1.0'", "d"),
    ],
)
def test_meka_counts(relation, labels):
    assert read(arff(*FOUR, relation)).label_names == list(labels)


@pytest.mark.parametrize(
    ("relation", "words"),
    [
        (f"'t: -C 2{FILTER}.attribute.Reorder-R3-4,1-2'", "Reorder filter.*--labels -2"),
        (f"t{FILTER}.attribute.Add-Clast", "nothing says"),
        (f"'t{FILTER}.instance.RemoveWithValues -C 2'", "nothing says"),
        ("'t: -C 0'", "nothing says"),
    ],
)
def test_counts_that_cannot_be_trusted(relation, words):
    with pytest.raises(MlimbError, match=words):
        read(arff(*FOUR, relation))


def test_precedence():
    write("t.xml", xml("d", "c"))
    data = read(arff(*FOUR))
    assert data.label_names == ["c", "d"] and "-C 2" in data.notes[0]
    marked = '% mlimb labels: ["b"]\n' + arff(*FOUR)
    assert read(marked).label_names == ["b"] and len(read(marked).notes) == 2
    assert read(marked, labels=1).label_names == ["a"]
    assert read(marked, label_names=["[ad]"]).label_names == ["a", "d"]
    assert read(marked, xml=Path("t.xml")).label_names == ["c", "d"]


def test_which_xml_serves_a_file():
    write("t.xml", xml("d"))
    for name in ("t-train.arff", "t-train-sparse.arff", "t-fold2-test.arff"):
        assert read(arff(*FOUR), name).label_names == ["d"]
    assert read(arff(*FOUR), "t-500.arff").label_names == ["a", "b"]


def test_keel_outputs():
    text = arff(*FOUR, "t").replace("@data", "@inputs a, b\n@outputs c, d\n@data")
    assert read(text).label_names == ["c", "d"]
    assert read(text.replace("@inputs a, b", "@inputs b")).feature_names == ["b"]


def test_labels_that_mulan_refuses_are_named():
    write("t.arff", "@relation t\n@attribute x real\n@attribute a {false,true}\n@data\n1,true\n")
    assert "Mulan needs 'a'" in mlimb("resample", "t.arff", "--label-name", "a", "-o", "r.arff").err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("<labels><label name='a'></labels>", "line 1: is not well-formed"),
        ('<!DOCTYPE l [<!ENTITY e "a">]><labels><label name="&e;"/></labels>', "entities"),
        (xml("a", "a"), "twice"),
        (xml(), "no labels"),
    ],
)
def test_bad_xml(content, words):
    write("t.xml", content)
    with pytest.raises(MlimbError, match=f"t.xml.*{words}"):
        read(arff(*FOUR))


def test_output_has_a_true_count_or_none():
    mlimb("resample", CASES / "stale-c-with-xml" / "stale-c-with-xml.arff", "-o", "mulan.arff")
    assert "-C" not in Path("mulan.arff").read_text() and Path("mulan.xml").exists()
    write("t.arff", arff(*FOUR, "'t: -C 2 -split-number 2 -R'"))
    mlimb("resample", "t.arff", "-o", "meka.arff")
    assert "@relation 't: -C 2 -R'" in Path("meka.arff").read_text()
    assert not Path("meka.xml").exists()


def test_labels_and_hierarchy_survive_a_pipe():
    piped = mlimb("resample", CASES / "hierarchical-xml" / "hierarchical-xml.arff", "-o", "-")
    assert "Wrote standard output" in piped.err
    assert result("measure", "-", stdin=piped.stdout)["labels"] == 4
    assert read(piped.stdout).schema.hierarchy == {"rain": "wet", "snow": "wet"}


def test_whose_xml_may_be_replaced():
    write("t.arff", arff(*FOUR, "t"))
    write("same.xml", xml("d", "c"))
    mlimb("resample", "t.arff", "-o", "same.arff", "--label-name", "[cd]")
    assert Path("same.xml").read_text() == xml("d", "c")

    write("other.xml", xml("z"))
    done = mlimb("resample", "t.arff", "-o", "other.arff", "--label-name", "[cd]", status=1)
    assert "other.xml" in done.err and not Path("other.arff").exists()
    assert Path("other.xml").read_text() == xml("z")

    for pattern in ("[cd]", "[bc]"):
        mlimb("resample", "t.arff", "-o", "ours.arff", "--label-name", pattern)
    assert load("t.arff", xml="ours.xml").label_names == ["b", "c"]
