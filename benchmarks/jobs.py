"""What is timed. Commands run in a shell, in the folder of inputs, and write under `out/`."""

from typing import NamedTuple


class Job(NamedTuple):
    group: str
    title: str
    file: str
    ours: str
    peer: str = ""  # Its name, a colon, and its command.
    ratio: float = 2  # The least speed-up over the peer.
    megabytes: int | None = None  # The most memory.


LOAD, REWRITE = "Weka: $WEKA {}", "Weka: $WEKA {} -o out/o.arff"
MEASURE, RESAMPLE = "mlimb measure {}", "mlimb resample {} -o out/o.arff"
SPLIT = "mlimb split {} -o out --test 0.2"
API = 'python -c \'import mlimb_cli as m; d = m.load("{}"); '
FEATURES = API + "d.X'"
BIG, TMC, PLAIN = "yeast-x50.arff", "tmc2007-500.arff", "plain.arff"
LABELS = {BIG: 14, TMC: 22, PLAIN: 20, "yeast.arff": 14, "bibtex.arff": 159, "enron.arff": 53}
TABLES = "table-25000.arff", "table-200000.arff"
LABELS |= dict.fromkeys(TABLES, 5)


def script(name, job, file, *rest):
    return f"{name}: $PEERS {job} {{}} {LABELS[file]} {' '.join(rest)}"


def cv(title, file, options, peer="", models="", group="models"):
    peer = peer and script(peer, "cv", file, models)
    return Job(group, f"5-fold {title}", file, f"mlimb evaluate {{}} --cv 5 {options}", peer)


def files():
    yield Job("files", "measure, JSON", "yeast.arff", MEASURE + " --format json", LOAD, 1.3)
    yield Job("files", "measure", BIG, MEASURE, LOAD, 6, 150)
    yield Job("files", "measure", "Imdb.arff", MEASURE, LOAD, 2.5, 150)
    yield Job("files", "resample", BIG, RESAMPLE, REWRITE, 12, 150)
    yield Job("files", "resample", "Imdb.arff", RESAMPLE, REWRITE, 4, 150)
    yield Job("files", "load features, API", BIG, FEATURES, LOAD, 3)
    yield Job("files", "split", TMC, SPLIT, script("iterstrat", "split", TMC), 5)
    yield Job("files", "split", BIG, SPLIT, REWRITE)
    yield Job("files", "convert", BIG, "mlimb convert {} -o out/o.arff --to meka", REWRITE)
    yield Job("files", "check --no-liac", BIG, "mlimb check {} --no-liac", LOAD)


def tables():
    polars = "polars: $PEERS table {} 14"
    for suffix, ratios, most in (("csv", (1.3, 2, 1.5), 250), ("parquet", (0.9,) * 3, 400)):
        file, copied = f"yeast-x50.{suffix}", f"{polars} out/o.{suffix}"
        resample = f"mlimb resample {{}} -o out/o.{suffix}"
        yield Job("tables", "measure", file, MEASURE, polars, ratios[0], most)
        yield Job("tables", "resample", file, resample, copied, ratios[1], most)
        yield Job("tables", "split", file, SPLIT, copied, ratios[2], most)
    for title, command, peer in (
        ("measure", MEASURE, polars),
        ("resample", "mlimb resample {} -o out/o.jsonl", f"{polars} out/o.jsonl"),
    ):
        yield Job("tables", title, "yeast-x50.jsonl", command, peer, megabytes=400)
    convert, copied = "mlimb convert {} -o out/o.parquet", f"{polars} out/o.parquet"
    yield Job("tables", "convert to Parquet", "yeast-x50.csv", convert, copied, 0.9, 400)
    for title, command in {
        "measure": MEASURE,
        "resample": "mlimb resample {} -o out/o.csv",
        "split": SPLIT,
        "convert to Parquet": convert,
        "predict with br": "mlimb predict {} --trained yeast-br.mlimb -o out/o.csv",
    }.items():
        yield Job("tables", title, "yeast-x850.csv", command, megabytes=512)


def labels():
    file, train = "long-tail.libsvm", "mlimb train {} -o out/o.mlimb"
    yield Job("labels", "split", file, SPLIT)
    yield Job("labels", "train DMBRC", file, train, "napkinXC: $PEERS label_tree {}", 0.1, 2000)


def shapes():
    names = "plain labels-scattered quoted-nominals spaced weighted"
    for name in (*names.split(), "1000-labels", "50000-features", "million-rows"):
        yield Job("shapes", "measure", f"{name}.arff", MEASURE, LOAD)
        yield Job("shapes", "load features, API", f"{name}.arff", FEATURES, LOAD)
    piped = "{} | mlimb measure - --labels -20"
    yield Job("shapes", "measure", "plain.arff.gz", MEASURE, "Weka: gzip -dc {} | $WEKA /dev/stdin")
    yield Job("shapes", "measure a pipe", PLAIN, "cat " + piped, "Weka: cat {} | $WEKA /dev/stdin")
    fifty = " {}" * 50
    yield Job(
        "shapes", "measure 50 files", "yeast.arff", f"mlimb measure{fifty}", f"Weka: $WEKA{fifty}"
    )
    twice = f"{MEASURE} & {MEASURE} && wait $!", "Weka: $WEKA {} & $WEKA {} && wait $!"
    yield Job("shapes", "measure, two at once", BIG, *twice)


def resamplers():
    def job(method, file, peer, megabytes=None):
        return Job("resamplers", method, file, f"{RESAMPLE} --method {method}", peer, 2, megabytes)

    for method in ("ml-ros", "ml-rus", "lp-ros", "lp-rus", "remedial"):
        yield job(method, PLAIN, REWRITE)
        yield job(method, TMC, "", 1000)
    for file in (TMC, BIG):
        yield job(
            "mlsmote", file, script("multismote", "mlsmote", file), 1000 if file == TMC else None
        )
    for method in ("mlsol", "mlul", "mlenn", "mltl"):
        yield job(method, TMC, script("scikit-learn", "neighbours", TMC), 1000)
    api = API + "m.MLSMOTE().fit_resample(d.X, d.Y)'"
    yield Job(
        "resamplers", "MLSMOTE, API", TMC, api, script("multismote", "mlsmote", TMC, "unsaved")
    )


def models():
    for file in (TMC, "bibtex.arff"):
        yield cv("DMBRC", file, "", "weighted L1", "weighted-l1")
    yield cv("DMBRC", "yeast.arff", "")
    yield cv("DMBRC, one core", "yeast.arff", "--jobs 1")
    yield cv("DMBRC, k-means, one core", "yeast.arff", "--partition kmeans --jobs 1")
    for file in ("enron.arff", TMC):
        for model in ("br", "mlknn", "rakel"):
            yield cv(model, file, f"--model {model}", "multilearn", model)
    for model in ("cc", "lp"):
        yield cv(model, "enron.arff", f"--model {model}", "multilearn", model)
    for model in ("iblr", "clr"):
        yield cv(model, "enron.arff", f"--model {model}", "scikit-learn", model)
    yield cv("homer", "enron.arff", "--model homer")
    yield cv("br, trees", "enron.arff", "--model br --base tree", "scikit-learn", "trees")
    options = "--model br --penalty l1 --class-weight balanced"
    yield cv("br, weighted L1", TMC, options, "scikit-learn", "weighted-l1")
    train = "mlimb train {} -o out/o.mlimb"
    yield Job(
        "models", "train br", BIG, train + " --model br", script("scikit-learn", "train", BIG)
    )
    api = API + "m.BinaryRelevance().fit(d.X, d.Y)'"
    yield Job("models", "fit br, API", BIG, api, script("scikit-learn", "train", BIG))
    for file in TABLES:
        yield Job("models", "train DMBRC", file, train, script("LightGBM", "boost", file))
    yield Job("models", "train DMBRC", "Imdb.arff", train, megabytes=2000)
    for command, more in (("predict", ""), ("evaluate", " --allow-seen")):
        ours = f"mlimb {command} {{}} --trained yeast-br.mlimb{more}"
        yield Job("models", f"{command} with br", BIG, ours, LOAD)
    two = "mlimb compare {} --method br --method br:class-weight=balanced"
    yield Job(
        "models", "compare two", TMC, two, script("scikit-learn", "cv", TMC, "logistic weighted")
    )


def text():
    train = "mlimb train {} --tags tags -o out/o.mlimb --threshold f1"
    for stem in ("goemotions", "cooking"):
        peer = "LibMultiLabel: $PEERS thresholding {}"
        yield Job("text", "train", f"{stem}-train.csv", train, peer, megabytes=2000)
        ours = f"mlimb predict {{}} --trained {stem}-train.mlimb -o out/o.csv"
        peer = f"scikit-learn: $PEERS apply_pipeline {{}} {stem}-train.joblib"
        for rows in ("test", "train"):
            yield Job("text", "predict", f"{stem}-{rows}.csv", ours, peer)
    for file in ("prose-20000.csv", "prose-200000.csv"):
        yield Job("text", "train", file, train, megabytes=2000)
        yield Job(
            "text", "predict", file, "mlimb predict {} --trained prose-20000.mlimb -o out/o.csv"
        )


def size():
    """Each job at two sizes, the second ten times the first."""
    commands = {
        "measure": MEASURE,
        "resample ml-ros": RESAMPLE,
        "resample lp-rus": RESAMPLE + " --method lp-rus",
        "split": SPLIT,
    }
    for stem, times in (("yeast", 85), ("Imdb", 13)):
        predict = {"predict": f"mlimb predict {{}} --trained {stem}.mlimb -o out/o.csv"}
        for title, command in (commands | predict).items():
            for scale in (times, 10 * times):
                yield Job("size", title, f"{stem}-x{scale}.arff", command, megabytes=512)
    for stem in ("plain", "50000-features"):
        for model in ("dmbrc", "br"):
            for file in (f"{stem}-tenth.arff", f"{stem}.arff"):
                yield Job(
                    "size", f"train {model}", file, f"mlimb train {{}} -o out/o --model {model}"
                )


JOBS = [*files(), *tables(), *labels(), *shapes(), *resamplers(), *models(), *text(), *size()]
