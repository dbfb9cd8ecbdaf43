"""Data sets by methods, in each format."""

import io
import shutil
import subprocess

import pandas as pd
import pytest
from support import MACHINES, TICKETS, generated, mlimb, result, write

import mlimb_cli as m

METHODS = "--method", "A_1 & 50%=br", "--method", "[B]=mlknn", "--method", "C=br:strength=1e6"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    paths = [folder / f"set_{seed}.arff" for seed in range(3)]
    for seed, path in enumerate(paths):
        m.save(generated(seed), path)
    return "compare", *paths, *METHODS, "--cv", 2, "--metric", "hamming", "-o", folder / "study"


def test_the_table_has_each_mean_and_the_average_ranks(study):
    found = result(*study)
    table = pd.read_csv(io.StringIO(mlimb(*study, "--wide", "--format", "csv").out), index_col=0)
    assert table.index.tolist() == ["set_0", "set_1", "set_2", "Average rank"]
    assert table[:3].to_numpy().ravel() == pytest.approx(
        [own["metrics"]["hamming"] for own in found["results"]]
    )
    assert table.iloc[3].tolist() == pytest.approx(table[:3].rank(axis=1).mean().tolist())


def test_the_best_of_each_row_stands_out(study):
    least = min(own["metrics"]["hamming"] for own in result(*study)["results"][:3])
    for format, mark in (("table", "*"), ("markdown", "**"), ("latex", r"\textbf{")):
        lines = mlimb(*study, "--wide", "--format", format).out.replace("\\_", "_").splitlines()
        (row,) = (line for line in lines if "set_0" in line)
        assert f"{mark}{least:.3f}" in row


@pytest.mark.parametrize("words", [[], ["--wide"]])
def test_scores_reads_our_own_csv(study, words):
    write("r.csv", mlimb(*study, *words, "--format", "csv").out)
    found = result("compare", "--scores", "r.csv", "--metric", "hamming")
    assert found["ranks"] == result(*study)["ranks"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_the_latex_compiles(study):
    tables = mlimb(*study, "--format", "latex").out
    assert "Average rank &" in tables
    write(
        "paper.tex", f"\\documentclass{{article}}\n\\begin{{document}}\n{tables}\\end{{document}}\n"
    )
    done = subprocess.run(["pdflatex", "-interaction=batchmode", "paper.tex"], capture_output=True)
    assert done.returncode == 0


def test_the_diagram_has_its_ruler(study):
    mlimb(*study, "--plot", "ranks.svg")
    with open("ranks.svg") as file:
        assert "CD = 1.91" in file.read()  # Demsar's 2.343, times the root of 3 * 4 / (6 * 3).


def test_a_wide_csv_keeps_copies_as_one_case():
    shutil.copy(MACHINES, "copy.arff")
    shutil.copy(MACHINES.with_suffix(".xml"), "copy.xml")
    words = "compare", MACHINES, "copy.arff", TICKETS, "--cv", 2, "--method=br", "--method=mlknn"
    write("wide.csv", mlimb(*words, "--wide", "--format", "csv").out)
    found = result("compare", "--scores", "wide.csv")
    assert (found["cases"], found["metric"]) == (2, "macro_f1")
