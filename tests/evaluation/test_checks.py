import json

import pytest
from support import CASES, MACHINES, TICKETS, arff, mlimb, result, write


def warnings(*words):
    lines = mlimb("check", *words, "--format", "json").out.splitlines()
    return " ".join(w["message"] for line in lines for w in json.loads(line)["warnings"])


@pytest.mark.parametrize("path", [MACHINES, TICKETS])
def test_clean_files(path):
    assert mlimb("check", path).out.replace("\n", "").endswith("0 faults, 0 warnings.")


def test_faults_are_listed_by_line_up_to_a_limit():
    write("t.arff", arff(["x numeric"], "1,0,1\n1,2,oops\n1,0\n" + "{9 1}\n" * 50))
    faults = result("check", "t.arff", "--limit", 5, status=1)["faults"]
    assert [fault["line"] for fault in faults] == [7, 7, 8, 9, 10]
    assert (
        "t.arff:7: fault: 'x' has the value 'oops'"
        in mlimb("check", "t.arff", MACHINES, status=1).out
    )


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("stale-c-with-xml", "-C 3 in the relation names other labels"),
        ("sparse-empty-rows", "no positives cannot be learnt or scored: 'fog'"),
        ("sparse-one-zero", "MEKA reads"),
        ("apostrophe-label", "liac-arff misreads the names"),
        ("trailing-comma", "liac-arff refuses"),
        ("bom", "liac-arff refuses"),
        ("date-feature", "convert --portable"),
        ("instance-weights", "convert --portable"),
    ],
)
@pytest.mark.slow
def test_warnings_and_their_remedy(case, words):
    path = CASES / case / f"{case}.arff"
    assert words in warnings(path)
    mlimb("convert", path, "-o", "t.arff", *["--portable"] * ("portable" in words))
    assert "liac" not in warnings("t.arff")


def test_liac_arff_reading_other_values():
    write("t.arff", arff(["n integer", "s string"], "1,0,2.7,x\n{1 1}\n"))
    found = warnings("t.arff")
    assert "fractions, which liac-arff cuts off: 'n'" in found and "another value for 's'" in found
    mlimb("convert", "t.arff", "-o", "u.arff", "--sparse")
    assert warnings("u.arff") == ""


def test_identifiers_leaks_and_hierarchy():
    rows = "".join(f"{i % 2},{int(i < 4)},{1000 + i},{i % 2},{i / 7}\n" for i in range(30))
    write("t.arff", arff(["id numeric", "copy numeric", "x numeric"], rows))
    write("t.xml", '<labels><label name="a"><label name="b"/></label></labels>')
    found = warnings("t.arff")
    assert (
        "identifiers are left out: 'id';" in found
        and "'copy' = 'a'" in found
        and "violated in 2 rows" in found
    )
    assert "identifiers" not in warnings("t.arff", "--ignore", "id")


def test_several_files():
    write("a.arff", arff(["x numeric", "c {p,q}"], "1,0,1,p\n0,1,2,q\n"))
    write("b.arff", arff(["x numeric", "c {p,q}"], "1,0,5,p\n{0 0,1 1,2 2.0,3 q}\n"))
    write("c.arff", arff(["x numeric", "c {p,q,r}"], "1,0,8,p\n0,1,9,q\n"))
    assert (
        "b.arff:8: warning: it shares 1 row with a.arff" in mlimb("check", "a.arff", "b.arff").out
    )
    assert warnings("a.arff", "c.arff") == "its header differs from that of a.arff in 'c'"
