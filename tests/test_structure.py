"""What is imported when, and which way imports point."""

import ast
import subprocess
import sys

import pytest
from support import ENVIRONMENT, MACHINES, ROOT, mlimb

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
STORED = ROOT / "tests" / "stored"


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
        (["split", MACHINES, "-o", "d", "--cv", 2, "--format", "csv"], {"numpy"}),
        (["predict", MACHINES, "--trained", STORED / "dmbrc.mlimb"], {"numpy", "scipy", "pyarrow"}),
        (
            ["evaluate", MACHINES, "--trained", STORED / "br.mlimb"],
            {"numpy", "scipy", "pyarrow", "rich"},
        ),
    ],
)
def test_imports_come_in_tiers(words, allowed):
    done = run_after("atexit.register(lambda: print(*sys.modules, file=sys.stderr))", *words)
    assert done.returncode == 0 and "click" in done.stderr.split()
    assert WATCHED & set(done.stderr.split()) <= allowed


@pytest.mark.parametrize(
    ("module", "words", "extra"),
    [
        ("matplotlib", ["measure", MACHINES, "--plot", "p.png"], "plot"),
        ("jinja2", ["measure", MACHINES, "--report", "r.html"], "plot"),
        ("distributed", ["compare", MACHINES, "--scheduler", "tcp://127.0.0.1:1"], "dask"),
    ],
)
def test_a_missing_extra_names_its_install_command(module, words, extra):
    done = run_after(f"sys.modules[{module!r}] = None", *words)
    assert done.returncode == 1 and done.stderr.endswith(f'pip install ".[{extra}]"\n')


# A module may import from its own layer and the ones before it.
LAYERS = [
    "errors limits progress parallel matrices schema labels provenance dataset options stored",
    "preparation neighbours measures",
    "resampling models recipe",
    "formats",
    "evaluation checks",
    "render api",
    "commands cli __main__ __init__",
]
LAYER = {name: number for number, names in enumerate(LAYERS) for name in names.split()}


@pytest.mark.parametrize("name", LAYER)
def test_imports_point_one_way_and_only_commands_print(name):
    package = ROOT / "mlimb_cli"
    for path in [*package.glob(f"{name}.py"), *package.glob(f"{name}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            imported = []
            if isinstance(node, ast.ImportFrom):
                imported = [f"{node.module}.{alias.name}".split(".") for alias in node.names]
            elif isinstance(node, ast.Import):
                imported = [alias.name.split(".") for alias in node.names]
            for top, *rest in imported:
                assert top != "click" or LAYER[name] == len(LAYERS) - 1, path
                assert top != "mlimb_cli" or LAYER.get(rest[0], 0) <= LAYER[name], (path, rest)
            assert not (isinstance(node, ast.Name) and node.id == "print"), path


def test_every_module_has_a_layer():
    found = {path.stem for path in (ROOT / "mlimb_cli").iterdir() if path.suffix in (".py", "")}
    assert found - {"__pycache__"} == set(LAYER)


def test_version_and_completion():
    assert mlimb("--version").out == f"mlimb {mlimb_cli.__version__}\n"
    assert "_MLIMB_COMPLETE" in mlimb("completion", "zsh").out
    asked = {
        "_MLIMB_COMPLETE": "bash_complete",
        "COMP_WORDS": "mlimb train --cl",
        "COMP_CWORD": "2",
    }
    assert mlimb(env=asked).out.split() == ["plain,--class-weight", "plain,--clusters"]
