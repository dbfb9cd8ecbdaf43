"""Make one benchmark input in the current folder: `inputs.py DATA_FOLDER NAME`."""

import bz2
import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

DATA = Path(sys.argv[1])
MLIMB = [sys.executable, "-m", "mlimb_cli"]


def real(stem):
    if (DATA / f"{stem}.xml").exists():
        return (DATA / f"{stem}.arff").read_bytes(), (DATA / f"{stem}.xml").read_bytes()
    if (DATA / f"{stem}.arff").exists():
        return (DATA / f"{stem}.arff").read_bytes(), None
    return bz2.decompress((DATA / f"{stem}.arff.bz2").read_bytes()), None


def repeated(stem, times, target):
    """A real file's rows, `times` over."""
    text, xml = real(stem)
    cut = re.search(rb"(?im)^@data\s*\n", text).end()
    with target.open("wb") as file:
        file.write(text[:cut])
        file.writelines([text[cut:].rstrip(b"\n") + b"\n"] * times)
    if xml:
        target.with_suffix(".xml").write_bytes(xml)


def labelled(rng, signal, count):
    """Labels with a long tail, each depending on some columns of `signal`."""
    risk = signal @ rng.standard_normal((signal.shape[1], count))
    risk = risk / risk.std(axis=0) + rng.standard_normal(risk.shape)
    return risk > np.linspace(0.8, 3.4 + (count > 100), count)


def write(target, attributes, labels, rows):
    lines = ["@relation generated", *(f"@attribute {name} {kind}" for name, kind in attributes)]
    target.write_text("\n".join([*lines, "@data", *rows, ""]))
    names = "".join(f'<label name="{name}"/>' for name in labels)
    namespace = "http://mulan.sourceforge.net/labels"
    target.with_suffix(".xml").write_text(f'<labels xmlns="{namespace}">{names}</labels>')


def dense(target, rows=60_000, features=80, labels=20, scattered=False, nominal=0):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, features))
    columns = [
        (f"f{j}", "numeric", [f"{v:.5f}" for v in x[:, j].tolist()]) for j in range(features)
    ]
    words = ["'north east'", "'south west'", "'a, b'", "plain"]
    for j in range(nominal):
        cells = [words[code] for code in rng.integers(len(words), size=rows).tolist()]
        columns[2 * j] = f"f{2 * j}", "{" + ",".join(words) + "}", cells
    y = labelled(rng, x, labels)
    tags = [(f"y{j}", "{0,1}", np.where(y[:, j], "1", "0").tolist()) for j in range(labels)]
    columns = columns + tags
    if scattered:
        columns = [columns[j] for j in rng.permutation(len(columns))]
    lines = map(",".join, zip(*(cells for _, _, cells in columns), strict=True))
    write(target, [column[:2] for column in columns], [tag[0] for tag in tags], lines)


def table(target, rows):
    """Fifty features, half of them log-normal, and five labels that depend on interactions."""
    rng = np.random.default_rng(0)
    g = rng.standard_normal((rows, 50))
    signal = [g[:, 0] * g[:, 25], np.minimum(g[:, 1], g[:, 26]), np.sin(2 * g[:, 2]) + g[:, 27]]
    y = labelled(rng, np.column_stack(signal), 5)
    x = np.hstack([g[:, :25], np.exp(g[:, 25:])]).round(5)
    labels = [f"y{j}" for j in range(5)]
    attributes = [(f"f{j}", "numeric") for j in range(50)] + [(name, "{0,1}") for name in labels]
    pairs = zip(x.tolist(), y.astype(int).tolist(), strict=True)
    write(target, attributes, labels, (",".join(map(str, a + b)) for a, b in pairs))


def sparse(target, rows=100_000, features=50_000, labels=30):
    rng = np.random.default_rng(0)
    words = (features ** rng.random((rows, 60))).astype(int) - 1
    y = labelled(rng, rng.standard_normal((features, 8))[words].sum(axis=1), labels)
    lines = (
        "{"
        + ",".join(f"{j} 1" for j in [*sorted(set(own)), *(features + np.flatnonzero(tags))])
        + "}"
        for own, tags in zip(words.tolist(), y, strict=True)
    )
    names = [f"y{j}" for j in range(labels)]
    attributes = [(f"w{j}", "numeric") for j in range(features)] + [(n, "{0,1}") for n in names]
    write(target, attributes, names, lines)


def long_tail(target, rows=20_000, labels=20_000, features=30_000, seed=0):
    """Each label has six features of its own, of which a row shows a few among others."""
    cues = np.random.default_rng(0).integers(features, size=(labels, 6))
    rng, lines = np.random.default_rng([1, seed]), [f"{rows} {features} {labels}"]
    for _ in range(rows):
        tags = np.unique((labels ** rng.random(1 + rng.poisson(3)) ** 0.6).astype(int) - 1)
        shown = cues[tags][rng.random((len(tags), 6)) < 0.35]
        words = np.unique([*shown, *(features ** rng.random(12)).astype(int) - 1])
        lines.append(",".join(map(str, tags)) + "".join(f" {word}:1" for word in words))
    target.write_text("\n".join([*lines, ""]))


def prose(target, rows):
    """Thirty words a row by Zipf's law, so the vocabulary grows as a real one does; 20 tags."""
    rng = np.random.default_rng(0)
    spelt = rng.choice(list("etaoinshrdlcumwf"), (500_000, 7)).view("U7").ravel()
    words = (len(spelt) ** rng.random((rows, 30))).astype(int) - 1
    y = labelled(rng, rng.standard_normal((len(spelt), 8))[words].sum(axis=1), 20)
    lines = (
        f"{' '.join(spelt[own])},{'|'.join(f'tag{j}' for j in np.flatnonzero(tags))}\n"
        for own, tags in zip(words, y, strict=True)
    )
    target.write_text("".join(["text,tags\n", *lines]))


def make_text(stem, suffix):
    table = f"{stem}.csv"
    if suffix != "csv":
        make(table)
    if suffix == "mlimb":
        subprocess.run(
            [*MLIMB, "train", table, "--tags", "tags", "-o", f"{stem}.mlimb"], check=True
        )
    elif suffix == "joblib":
        subprocess.run(f"$PEERS fit_pipeline {table} {stem}.joblib", shell=True, check=True)
    elif stem.startswith("prose-"):
        prose(Path(table), int(stem.removeprefix("prose-")))
    else:
        Path(table).write_bytes(gzip.decompress((DATA / "text" / f"{table}.gz").read_bytes()))


def respelt(change):
    def make(target):
        dense(target)
        header, rows = target.read_bytes().split(b"@data\n")
        target.write_bytes(header + b"@data\n" + change(rows))

    return make


GENERATED = {
    "plain": dense,
    "table-25000": lambda target: table(target, 25_000),
    "table-200000": lambda target: table(target, 200_000),
    "plain-tenth": lambda target: dense(target, rows=6_000),
    "labels-scattered": lambda target: dense(target, scattered=True),
    "quoted-nominals": lambda target: dense(target, nominal=30),
    "spaced": respelt(lambda rows: rows.replace(b",", b", ")),
    "weighted": respelt(lambda rows: rows.replace(b"\n", b",{2}\n")),
    "1000-labels": lambda target: dense(target, rows=20_000, features=20, labels=1000),
    "million-rows": lambda target: dense(target, rows=1_000_000, features=8, labels=10),
    "50000-features": sparse,
    "50000-features-tenth": lambda target: sparse(target, rows=10_000),
}


def make(name):
    target = Path(name)
    stem, _, suffix = name.partition(".")
    if target.exists():
        return
    if stem.startswith("long-tail") and suffix == "libsvm":
        return long_tail(target, seed=stem.endswith("test"))
    if stem.startswith(("goemotions", "cooking", "prose")):
        return make_text(stem, suffix)
    if suffix != "arff":
        make(f"{stem.removesuffix('-br')}.arff")
    if suffix == "arff.gz":
        with open(f"{stem}.arff", "rb") as plain, gzip.open(name, "wb") as packed:
            shutil.copyfileobj(plain, packed)
    elif suffix == "mlimb":
        model = "br" if stem.endswith("-br") else "dmbrc"
        source = f"{stem.removesuffix('-br')}.arff"
        subprocess.run([*MLIMB, "train", source, "-o", name, "--model", model], check=True)
    elif suffix != "arff":
        subprocess.run([*MLIMB, "convert", f"{stem}.arff", "-o", name], check=True)
    elif stem in GENERATED:
        GENERATED[stem](target)
    else:
        base, times = re.fullmatch(r"(.*?)(?:-x(\d+))?", stem).groups()
        repeated(base, int(times or 1), target)


if __name__ == "__main__":
    make(sys.argv[2])
