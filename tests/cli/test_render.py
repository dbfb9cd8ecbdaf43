"""The terminal, figures and the report. Users' text stays text in all of them."""

import base64
import os
import pty
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support import ENVIRONMENT, MACHINES, MLIMB, TICKETS, generated, mlimb, write

from mlimb_cli import as_dataset, load, measure, save

NAMES = ["<script>document.title='run'</script>", "[bold]", "$x^$", "a|b_&", ":smile:", "風"]


@pytest.fixture
def awkward():
    data = generated()
    save(as_dataset(data.X, data.Y, label_names=NAMES), "t.arff")
    return "t.arff"


def on_a_terminal(*command, **environment):
    ours, theirs = pty.openpty()
    env = ENVIRONMENT | {"TERM": "xterm"} | environment
    with subprocess.Popen(list(map(str, command)), stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        chunks = []
        try:
            while chunk := os.read(ours, 1 << 16):
                chunks.append(chunk)
        except OSError:  # Linux's way to say that the other end is closed.
            os.close(ours)
    return b"".join(chunks).decode()


def test_names_stay_text_in_tables(awkward):
    assert all(name in mlimb("measure", awkward).out for name in NAMES)
    markdown = mlimb("measure", awkward, "--format", "markdown").out
    assert all(text in markdown for text in (r"\<script\>", r"\[bold\]", r"\$x^\$", r"a\|b\_\&"))
    assert r"\$x\textasciicircum{}\$" in mlimb("measure", awkward, "--format", "latex").out


def test_control_characters_never_reach_the_terminal():
    write("t.arff", "@relation 't: -C 1'\n@attribute '\\033[2J' {0,1}\n@data\n1\n")
    assert r"\x1b[2J" in mlimb("measure", "t.arff").out
    write("t.arff", Path("t.arff").read_text() + "7\n")
    assert r"\x1b[2J" in mlimb("measure", "t.arff", status=1).err


@pytest.mark.parametrize("width", [30, 50, 80])
def test_narrow_terminals_cut_no_figure(width):
    text = mlimb("measure", MACHINES, env={"COLUMNS": str(width)}).out
    assert max(map(len, text.splitlines())) <= width and "…" not in text
    assert {"900", "13.3333", f"{measure(load(MACHINES)).mean_ir:.4f}"} <= set(text.split())


def test_long_lists_show_both_ends():
    save(generated(rows=400, labels=40), "t.arff")
    short, full = (
        set(re.findall(r"\by(\d+)", mlimb("measure", "t.arff", *f).out))
        for f in ([], ["--per-label"])
    )
    assert short == {str(j) for j in (*range(15), *range(25, 40))} and len(full) == 40


def test_colour_and_ascii():
    assert "\x1b[36m" in on_a_terminal(*MLIMB, "measure", MACHINES)
    assert "\x1b[36m" not in on_a_terminal(*MLIMB, "measure", MACHINES, NO_COLOR="1")
    assert "###" in mlimb("measure", MACHINES, env={"PYTHONIOENCODING": "ascii"}).stdout.decode(
        "ascii"
    )


@pytest.mark.slow
def test_progress_shows_on_a_terminal_only():
    impatient = (
        "from mlimb_cli.cli.render import progress_bar as p; p._PATIENCE = 0; "
        "from mlimb_cli.cli import main; main()"
    )
    command = sys.executable, "-c", impatient, "compare", MACHINES, "--method", "dmbrc", "--cv", "2"
    assert re.search("Comparing.*left", on_a_terminal(*command))
    assert subprocess.run(command, capture_output=True).stderr == b""


@pytest.mark.parametrize(
    "words", [["measure"], ["resample", "-o", "r.arff"], ["evaluate", "--cv", 2, "--model", "br"]]
)
def test_names_stay_text_in_figures(awkward, words):
    mlimb(*words, awkward, "--plot", "p.svg")
    texts = set(ElementTree.parse("p.svg").getroot().itertext())
    assert set(NAMES[1:]) <= texts and any(text.startswith("<script>") for text in texts)


def test_figure_formats_many_labels_and_equal_bytes():
    save(generated(rows=300, labels=374), "t.arff")
    for name in ("a.png", "a.pdf", "b.pdf"):
        mlimb("measure", "t.arff", "--plot", name)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert Path("a.pdf").read_bytes() == Path("b.pdf").read_bytes()
    mlimb("measure", "t.arff", "--plot", "a.gif", status=2)


@pytest.mark.slow
def test_comparison_figures():
    methods = [word for spec in ("br", "mlknn", "cc") for word in ("--method", spec)]
    for files, title in (
        ([MACHINES], "macro_f1: mean"),
        ([MACHINES, TICKETS], "Average rank over 2"),
    ):
        mlimb("compare", *files, *methods, "--cv", 2, "--plot", "p.svg", "--report", "r.html")
        assert title in Path("p.svg").read_text() and "mlknn" in Path("r.html").read_text()


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
@pytest.mark.slow
def test_the_report_in_a_browser(awkward, tmp_path):
    import matplotlib.image

    mlimb("measure", awkward, "--report", "r.html")
    quiet = (
        "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync"
    )
    command = ["chromium", "--headless", *quiet.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    command += [
        "--window-size=900,2000",
        "--screenshot=shot.png",
        "--dump-dom",
        (tmp_path / "r.html").as_uri(),
    ]
    page = Elements(
        subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    )

    assert set(NAMES) <= set(page.texts) and "script" not in {tag for tag, _ in page.tags}
    assert "mlimb measure t.arff --report r.html" in page.texts and any(
        "scikit-learn 1" in t for t in page.texts
    )
    links = [
        value
        for _, attributes in page.tags
        for key, value in attributes.items()
        if key in ("src", "href")
    ]
    assert len(links) == 2 and all(link.startswith("data:") for link in links)
    assert all(b"$x^$" in base64.b64decode(link.partition(",")[2]) for link in links)
    # Only the figures reach this far down, so colour there means that the browser drew them.
    pixels = matplotlib.image.imread("shot.png")[900:, :, :3]
    assert (np.ptp(pixels, axis=2) > 0.3).mean() > 0.02


def test_csv_summaries_are_utf8_without_control_characters():
    write("t.arff", "@relation 't: -C 1'\n@attribute '風\\033[2J' {0,1}\n@data\n1\n")
    words = "measure", "t.arff", "--per-label", "--format", "csv"
    assert r"風\x1b[2J" in mlimb(*words, env={"PYTHONIOENCODING": "cp1252"}).out
