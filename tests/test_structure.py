"""What is imported when, and which way imports point."""

import re
import shutil
import subprocess
import sys

import pytest
from support import ENVIRONMENT, FORMAT_1, MACHINES, POSTS, ROOT, mlimb

import mlimb_cli

WATCHED = {
    "numpy",
    "rich",
    "scipy",
    "sklearn",
    "pyarrow",
    "pandas",
    "matplotlib",
    "arff",
    "distributed",
}


def run_after(prelude, *words):
    code = f"import atexit, sys; {prelude}; from mlimb_cli.cli import main; main()"
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, words)],
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
    )


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        (["--help"], set()),
        (["train", "--help"], set()),
        (["measure", MACHINES, "--format", "json"], {"numpy"}),
        (["measure", MACHINES], {"numpy", "rich"}),
        (["resample", MACHINES, "-o", "o.arff", "--format", "json"], {"numpy"}),
        (["split", MACHINES, "-o", "d", "--cv", 2, "--format", "csv"], {"numpy", "pyarrow"}),
        (
            ["predict", MACHINES, "--trained", FORMAT_1 / "dmbrc.mlimb"],
            {"numpy", "scipy", "pyarrow"},
        ),
        (
            ["evaluate", MACHINES, "--trained", FORMAT_1 / "br.mlimb"],
            {"numpy", "scipy", "pyarrow", "rich"},
        ),
    ],
)
def test_imports_come_in_tiers(words, allowed):
    done = run_after("atexit.register(lambda: print(*sys.modules, file=sys.stderr))", *words)
    assert done.returncode == 0 and "click" in done.stderr.split()
    assert WATCHED & set(done.stderr.split()) <= allowed


def test_a_model_of_text_predicts_without_scikit_learn():
    mlimb("train", POSTS, "--tags", "topics", "-o", "m.mlimb")
    done = run_after("sys.modules['sklearn'] = None", "predict", POSTS, "--trained", "m.mlimb")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 601)


@pytest.mark.parametrize(
    ("module", "words", "extra"),
    [
        ("matplotlib", ["measure", MACHINES, "--plot", "p.png"], "plot"),
        ("jinja2", ["measure", MACHINES, "--report", "r.html"], "plot"),
        ("onnxruntime", ["train", POSTS, "--tags", "topics", "-o", "m", "--embed", "a/b"], "embed"),
        ("python_calamine", ["measure", "book.xlsx"], "excel"),
        ("distributed", ["compare", MACHINES, "--scheduler", "tcp://127.0.0.1:1"], "dask"),
    ],
)
def test_a_missing_extra_names_its_install_command(module, words, extra):
    done = run_after(f"sys.modules[{module!r}] = None", *words)
    assert done.returncode == 1 and done.stderr.endswith(f'pip install ".[{extra}]"\n')


def linted(folder):
    command = ["lint-imports", "--no-cache", "--config", ROOT / "pyproject.toml"]
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("module", "imported"),
    [("core/limits.py", "data.labels"), ("learners/task.py", "resampling.budget")],
)
def test_the_import_contract_catches_a_wrong_import(module, imported):
    shutil.copytree(ROOT / "mlimb_cli", "mlimb_cli")
    assert linted(".").returncode == 0
    with open(f"mlimb_cli/{module}", "a") as file:
        file.write(f"import mlimb_cli.{imported}\n")
    done = linted(".")
    assert done.returncode == 1
    assert imported in done.stdout


def test_only_the_command_line_imports_click_or_prints():
    package = ROOT / "mlimb_cli"
    for path in set(package.rglob("*.py")) - set(package.glob("cli/**/*.py")):
        assert not re.search(r"^\s*(print\(|(import|from) click)", path.read_text("utf-8"), re.M)


def test_version_and_completion():
    assert mlimb("--version").out == f"mlimb {mlimb_cli.__version__}\n"
    assert "_MLIMB_COMPLETE" in mlimb("completion", "zsh").out
    asked = {
        "_MLIMB_COMPLETE": "bash_complete",
        "COMP_WORDS": "mlimb train --cl",
        "COMP_CWORD": "2",
    }
    assert mlimb(env=asked).out.split() == ["plain,--class-weight", "plain,--clusters"]
