"""What several test modules need."""

import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from scipy.sparse import csr_array

from mlimb_cli import as_dataset, load
from mlimb_cli.core.matrices import dense
from mlimb_cli.data.schema import Attribute
from mlimb_cli.recipes.specs import recipe, resampling
from mlimb_cli.training.fitting import train
from mlimb_cli.training.model_file import write_model
from mlimb_cli.training.resampler_steps import resample

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases" / "arff"
FORMAT_1 = ROOT / "tests" / "stored" / "format1"
FORMAT_2 = FORMAT_1.with_name("format2")
MACHINES = ROOT / "sample_data" / "machines.arff"
TICKETS = ROOT / "sample_data" / "tickets.arff"
POSTS = ROOT / "sample_data" / "posts.csv"
REAL = Path(os.environ.get("MLIMB_DATA", ROOT.parent / "shared" / "data"))
PUBLISHED = REAL.parent / "published"
WEKA_JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
MLIMB = [sys.executable, "-m", "mlimb_cli"]
ENVIRONMENT = {
    **{key: value for key, value in os.environ.items() if key not in ("FORCE_COLOR", "NO_COLOR")},
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "COLUMNS": "80",
    "PYTHONIOENCODING": "utf-8",
}

needs_weka = pytest.mark.skipif(
    not (WEKA_JAR.exists() and shutil.which("java") and shutil.which("javac")), reason="no Weka"
)


def mlimb(*words, status=0, stdin=b"", env=None, **settings):
    """Run the command in a process of its own."""
    done = subprocess.run(
        [*MLIMB, *map(str, words)],
        input=stdin,
        capture_output=True,
        env=ENVIRONMENT | (env or {}),
        timeout=600,
        **settings,
    )
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode()
    assert "Traceback" not in done.err and "Warning:" not in done.err, done.err
    assert done.returncode == status, done.err
    return done


def result(*words, **settings):
    return json.loads(mlimb(*words, "--format", "json", **settings).out)


def weka_rows(*paths):
    source = ROOT / "benchmarks" / "WekaBaseline.java"
    command = ["java", "-Dfile.encoding=UTF-8", "-cp", WEKA_JAR, source, *paths]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [int(line) for line in done.stdout.split()]


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def arff(attributes, rows, relation="'t: -C 2'"):
    """Two labels first, then `attributes` as "NAME TYPE" texts."""
    declared = "".join(f"@attribute {a}\n" for a in ("a {0,1}", "b {0,1}", *attributes))
    return f"@relation {relation}\n{declared}@data\n{rows}"


def read(content, name="t.arff", **options):
    return load(write(name, content), **options)


def data_lines(path):
    return Path(path).read_bytes().split(b"@data\n")[1].splitlines()


def same(a, b):
    np.testing.assert_array_equal(dense(a), dense(b))


def generated(seed=0, rows=120, labels=6, mixed=False, sparse=False, unknown=0.0, noise=0.7):
    """Learnable, imbalanced data. `mixed` adds nominal, integer and missing features."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 6))
    risk = x @ rng.standard_normal((6, labels))
    risk = risk / risk.std(axis=0) + noise * rng.standard_normal(risk.shape)
    shares = np.geomspace(0.5, 0.05, labels)
    y = np.array([r > np.quantile(r, 1 - s) for r, s in zip(risk.T, shares, strict=True)]).T
    y = np.where(rng.random(y.shape) < unknown, -1, y)
    if mixed:
        x[:, 3:] = np.column_stack(
            [x[:, 3] > 0, np.digitize(x[:, 4], [-1, 0, 1]), np.rint(3 * x[:, 5])]
        )
        x[rng.random(x.shape) < 0.04] = np.nan
    data = as_dataset(csr_array(x) if sparse else x, y)
    if not mixed:
        return data
    attributes = list(data.schema.attributes)
    attributes[3:6] = (
        Attribute("x3", "nominal", ("no", "yes")),
        Attribute("x4", "nominal", ("n", "e", "s", "w")),
        Attribute("x5", "integer"),
    )
    return replace(data, schema=replace(data.schema, attributes=tuple(attributes)))


def resampled(data, spec, seed=0):
    """The result, and the outcome of the last step."""
    data, outcomes = resample(data, resampling(spec), seed)
    return data, outcomes[-1]


def trained(data, spec, seed=0):
    return train(data, recipe(spec), seed)[0]


def saved(model):
    write_model(model, content := io.BytesIO())
    return content.getvalue()


def cross_validated(data, spec, **splitting):
    from mlimb_cli.evaluation.crossval import cross_validate
    from mlimb_cli.evaluation.folds import Divider, Splitting

    return cross_validate(Divider(data, Splitting(**splitting)), recipe(spec))[0].metrics


def real(name):
    (path,) = REAL.glob(f"{name}.arff*")
    return load(path, labels=6 if name == "CHD_49" else None)


def frame_of(data):
    frame = pd.DataFrame(data.X, columns=data.feature_names, index=np.arange(len(data))[::-1])
    frame["x3"] = frame["x3"].map({0: "no", 1: "yes"})
    frame["x4"] = pd.Categorical.from_codes(frame["x4"].fillna(-1).astype(int), list("nesw"))
    frame["x5"] = frame["x5"].astype("Int64")
    return frame, pd.DataFrame(data.Y.astype(bool), columns=data.label_names, index=frame.index)


def values(data):
    """Each feature's cells as texts or numbers, whatever their coding."""

    def plain(cell):
        return float(cell) if cell and cell.isdigit() else cell

    columns = {}
    for attribute, column in zip(
        data.schema.feature_attributes, dense(data.all_features).T, strict=True
    ):
        cells = [
            None if np.isnan(v) else plain(attribute.values[int(v)]) if attribute.values else v
            for v in column.tolist()
        ]
        columns[attribute.name] = (
            data.column(attribute.name).tolist() if attribute.kind == "string" else cells
        )
    return columns


NOISE = [*",,  \t{}{}'\"%\\?019.e-+x\r\n\0", "nan(1)", "0x1", "00000000003", "{2}", "é"]


@st.composite
def damaged(draw, originals):
    content = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(content)))
        start = draw(st.integers(0, len(content)))
        insert = draw(
            st.binary(max_size=2)
            | st.sampled_from([*map(str.encode, NOISE), content[start : start + 12]])
        )
        content = content[:at] + insert + content[at + draw(st.integers(0, 8)) :]
    return content


def closest(distances, k):
    distances = distances.round(9) + np.diag(np.full(len(distances), np.inf))
    return np.argsort(distances, axis=1, kind="stable")[:, : min(k, len(distances) - 1)]


def table(x, y, **first):
    """A data frame with the columns `first`, then features, then the labels a and b."""
    columns = {f"x{j}": column.round(4) for j, column in enumerate(x.T)}
    return pd.DataFrame({**first, **columns, "a": y[:, 0].astype(int), "b": y[:, 1].astype(int)})


def csv(name, frame, **options):
    frame.to_csv(name, index=False, **options)
    return name


def metrics(*words):
    return result("evaluate", *words)["metrics"]
