"""The manual's examples run: `sh`, `python` and `make` blocks. `bash` blocks are not run."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ENVIRONMENT, ROOT, generated, mlimb, write

import mlimb_cli
from mlimb_cli.cli.group import COMMANDS
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.methods import LEARNERS, MODELS, RESAMPLERS

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))


def run(*command):
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in ("sh", "python") if blocks(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
@pytest.mark.slow
def test_examples(page, language):
    shutil.copytree(ROOT / "sample_data", "sample_data")
    os.mkdir("build")
    shell = ["bash", "-e", "-o", "pipefail"] if language == "sh" else [sys.executable]
    assert run(*shell, "-c", blocks(page, language))


@pytest.mark.slow
def test_the_makefile_in_parallel():
    shutil.copytree(ROOT / "sample_data", "data")
    write("Makefile", blocks(DOCS / "batch.md", "make"))
    assert run("make", "-j4").count("mlimb split") == 2
    for name in ("machines", "tickets"):
        assert json.loads(Path(f"out/{name}.json").read_text())["metrics"]["macro_auc"] > 0.8
    assert "mlimb " not in run("make", "-j4")


def test_the_example_learner_learns():
    namespace = {}
    exec(blocks(DOCS / "architecture.md", "py").partition("# In LEARNERS")[0], namespace)
    data = generated()
    task = Task(data.X, data.Y, np.ones(len(data)), data.provenance, (0,))
    scores = namespace["Centroid"]("none", 1).validate(task).scores
    assert mlimb_cli.evaluate(data, scores > 0.5, scores).metrics["macro_auc"] > 0.8


def test_the_command_reference_is_current():
    assert run(sys.executable, DOCS / "generate_commands.py") == (DOCS / "commands.md").read_text(
        "utf-8"
    ), "run make docs"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(command):
    assert f"mlimb {command} " in mlimb(command, "--help").out.partition("Example:")[2]


def test_every_name_is_documented():
    for page, names in (
        ("methods.md", [*RESAMPLERS, *LEARNERS, *METRICS, *set(MODELS) - {"dmbrc"}]),
        ("api.md", mlimb_cli.__all__),
    ):
        assert [name for name in names if f"`{name}" not in (DOCS / page).read_text("utf-8")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_sample_data_is_what_its_generator_writes():
    run(sys.executable, ROOT / "sample_data" / "generate.py", ".")
    assert sorted(os.listdir()) == ["machines.arff", "machines.xml", "posts.csv", "tickets.arff"]
    for name in os.listdir():
        assert Path(name).read_bytes() == (ROOT / "sample_data" / name).read_bytes()
