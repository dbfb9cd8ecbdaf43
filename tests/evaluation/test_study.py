"""Studies, on this machine and on a cluster."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import (
    ENVIRONMENT,
    MACHINES,
    MLIMB,
    PUBLISHED,
    TICKETS,
    arff,
    cross_validated,
    generated,
    mlimb,
    real,
    result,
    write,
)

from mlimb_cli.evaluation import cases, engine
from mlimb_cli.evaluation.comparison import compare
from mlimb_cli.evaluation.folds import Splitting
from mlimb_cli.evaluation.results_folder import ResultsFolder
from mlimb_cli.evaluation.study import Study
from mlimb_cli.recipes.specs import recipe
from mlimb_cli.recipes.suites import SUITES


def study(specs, datasets=None):
    methods = specs if isinstance(specs, dict) else {spec: spec for spec in specs}
    recipes = {name: recipe(spec) for name, spec in methods.items()}
    return Study(
        [cases.cross_validated(data, Splitting(cv=3)) for data in datasets or [generated()]],
        recipes,
        ResultsFolder(None),
    )


def test_a_study_equals_cross_validation_and_shares_resamples():
    planned = study(["br", "mlsmote+br", "mlsmote+mlknn"])
    assert (planned.tasks, len(planned.batches)) == (9, 6)
    for found in planned.run():
        assert found.metrics == cross_validated(generated(), found.method, cv=3)


def test_a_failed_task_loses_no_other(monkeypatch):
    fit = engine.fit
    monkeypatch.setattr(
        engine,
        "fit",
        lambda data, step, seed: 1 / 0 if step.name == "lp" else fit(data, step, seed),
    )
    results = study(["ml-ros+lp", "ml-ros+br"]).run()
    assert "ZeroDivisionError" in results[0].error and results[1].metrics
    assert compare(results, "f1", 3).best == "ml-ros+br"


def test_a_failure_is_reported_after_the_results():
    write("blank.arff", arff(["x numeric"], "?,?,1\n" * 10))
    done = mlimb("compare", MACHINES, "blank.arff", "--method", "br", status=1)
    assert "br failed on blank.arff" in done.err and "br *" in done.out


def test_the_2015_suite_ranks_treatments_over_classifier_and_data_pairs():
    suite = SUITES["charte2015"]
    assert len(suite.methods) == 4 * 13 and len(SUITES["madrigal2024"].methods) == 12
    found = compare(
        study(suite.methods, [generated(rows=45, labels=3)]).run(), suite.metric, 3, suite.blocked
    )
    assert found.ranking.cases == 4 and {"plain", "ML-ROS 10"} < set(found.ranking.ranks)


@pytest.mark.slow
def test_the_default_comparison_ends_with_a_command_that_works():
    mlimb("convert", MACHINES, "-o", "my data.tsv")
    os.remove("my data.xml")
    last = mlimb("compare", "my data.tsv", "--labels", -6, "--cv", 2).out.splitlines()[-1]
    mlimb(*shlex.split(last)[1:])
    assert Path("my data.mlimb").exists()


@pytest.mark.slow
def test_psi_never_stands_alone_and_tables_export():
    words = (
        "compare",
        MACHINES,
        TICKETS,
        "--method",
        "br",
        "--method",
        "br:class-weight=balanced",
        "--metric",
        "psi",
        "--show",
        "f1",
    )
    assert (
        "| Method | psi | mean_risk | f1 | Seconds |" in mlimb(*words, "--format", "markdown").out
    )
    assert r"Method & psi & mean\_risk & f1 & Seconds \\" in mlimb(*words, "--format", "latex").out
    assert result(*words)["ranks"] == {"br": 2, "br:class-weight=balanced": 1}


STUDY = [
    "compare",
    "m.arff",
    "--labels",
    "-6",
    "--method",
    "dmbrc",
    "--method",
    "mlsmote+br",
    "--repeats",
    "3",
]


def figures(found):
    return [(entry["method"], entry["folds"]) for entry in found["results"]]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished():
    return {path: path.stat().st_mtime_ns for path in Path("d/tasks").glob("*.json")}


@pytest.mark.slow
def test_a_killed_study_resumes_and_a_changed_file_starts_afresh():
    shutil.copy(MACHINES, "m.arff")
    with subprocess.Popen([*MLIMB, *STUDY, "-o", "d"], env=ENVIRONMENT) as process:
        wait_until(lambda: len(finished()) >= 3)
        process.kill()
    before = finished()
    assert len(before) < 30
    resumed = mlimb(*STUDY, "-o", "d", "--format", "json")
    assert f"{len(before)} of 30 tasks" in resumed.err and before.items() <= finished().items()
    assert figures(json.loads(resumed.out)) == figures(result(*STUDY))

    write("m.arff", Path("m.arff").read_text().replace("60.24,", "60.25,"))
    assert mlimb(*STUDY, "-o", "d").err == "" and len(finished()) == 60


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, in a folder of their own."""
    folder = tmp_path / "cluster"
    folder.mkdir()
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    ]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", "."]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *common], cwd=folder, stderr=subprocess.DEVNULL
        )
        for words in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        from distributed import Client

        with Client(scheduler_file=str(folder / "scheduler.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_results_even_if_a_worker_dies(cluster):
    address, (_, *workers) = cluster
    shutil.copy(MACHINES, "m.arff")
    local = figures(result(*STUDY))
    assert figures(result(*STUDY, "--scheduler", address)) == local
    command = [*MLIMB, *STUDY, "--scheduler", address, "-o", "d", "--format", "json"]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE) as process:
        wait_until(finished)
        workers[0].kill()
        assert len(finished()) < 30
        assert figures(json.loads(process.communicate(timeout=300)[0])) == local


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lost", "words"), [(slice(1, 3), "has no workers"), (slice(1), "stopped")]
)
def test_a_study_ends_when_its_cluster_is_gone(cluster, lost, words):
    address, processes = cluster
    shutil.copy(MACHINES, "m.arff")
    impatient = (
        "from mlimb_cli.evaluation import cluster; cluster._WORKER_SECONDS = 1; "
        "from mlimb_cli.cli import main; main()"
    )
    command = [sys.executable, "-c", impatient, *STUDY, "--scheduler", address, "-o", "d"]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as study:
        wait_until(finished)
        for process in processes[lost]:
            process.kill()
        try:
            error = study.communicate(timeout=120)[1]
        finally:
            study.kill()
    assert (study.returncode, error.count("\n")) == (1, 1), error
    assert words in error


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["yeast", "Scene", "Water-quality"])
@pytest.mark.parametrize("method", ["MLKNN", "LR", "WLR"])
def test_near_madrigal_2024(name, method):
    rows = [line.split(",") for line in (PUBLISHED / "madrigal2024.csv").read_text().splitlines()]
    published = {
        row[2]: float(row[3]) for row in rows if (row[0].lower(), row[1]) == (name.lower(), method)
    }
    found = cross_validated(real(name), SUITES["madrigal2024"].methods[method], folds="random")
    assert (found["hamming"], found["f1"]) == pytest.approx(
        (published["hamming"], published["f1"]), abs=0.03
    )


def test_a_stored_task_serves_unless_it_lacks_a_metric_that_is_wanted():
    words = "compare", MACHINES, "--method", "br", "--cv", 2, "-o", "d"
    mlimb(*words)
    for path in finished():
        record = json.loads(path.read_text())
        del record["metrics"]["mcc"]
        path.write_text(json.dumps(record))
    assert "2 of 2 tasks" in mlimb(*words).err
    assert result(*words, "--metric", "mcc")["results"][0]["metrics"]["mcc"] > 0


@pytest.mark.slow
def test_a_users_own_files_travel_to_the_cluster(cluster):
    write("helper.py", "def head(a):\n    return a[:300]\n")
    write(
        "mine.py",
        "import helper\nclass R:\n    def fit_resample(self, X, Y):\n"
        "        return helper.head(X), helper.head(Y)\n",
    )
    words = "compare", MACHINES, "--method", "mine.R+br", "--cv", 2
    assert figures(result(*words, "--scheduler", cluster[0])) == figures(result(*words))
