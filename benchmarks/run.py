"""Time mlimb beside its peers, as whole processes, and print Markdown tables.

`run.py [WORD...]` runs the jobs whose group, title and input contain every word. The real data
sets are looked for in $MLIMB_DATA. Exits with status 1 if a target is missed.
"""

import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

from jobs import JOBS

HERE = Path(__file__).resolve().parent
WORK = HERE.parent / "build" / "bench"
DATA = Path(os.environ.get("MLIMB_DATA", HERE.parents[1] / "shared" / "data")).resolve()
WEKA_JAR = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
PEER_PYTHON = HERE.parent / "build" / "peers" / "bin" / "python"
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "WEKA": f"java -cp {WEKA_JAR}:. WekaBaseline",
    "PEERS": f"{PEER_PYTHON} {HERE / 'peers.py'}",
}
MOST_RUNS, SECONDS_PER_JOB = 9, 4
PEER_PATIENCE = 45  # Seconds. A peer that is stopped then gives a lower bound on the ratio.


def timed(command, patience=3600):
    """Seconds, peak megabytes, and whether it had to be stopped."""
    shutil.rmtree(WORK / "out", ignore_errors=True)
    (WORK / "out").mkdir()
    with open(WORK / "errors.txt", "w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-c", command],
            cwd=WORK,
            env=ENVIRONMENT,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        timer = threading.Timer(patience, os.killpg, [process.pid, signal.SIGKILL])
        timer.start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
        if process.returncode and seconds < patience:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read()[-2000:]}")
    return seconds, usage.ru_maxrss * 1024 / 1e6, seconds >= patience


def measured(job):
    """The job's table row, and whether it met its targets."""
    models = re.findall(r" ([\w-]+\.(?:mlimb|joblib))", f"{job.ours} {job.peer}")
    for name in (job.file, *models):
        make = [sys.executable, HERE / "inputs.py", DATA, name]
        subprocess.run(make, cwd=WORK, env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
    os.sync()
    peer_name, _, peer = job.peer.partition(": ")
    ours, theirs = [], []
    # The two take turns, so that a change in the machine's speed hits both.
    while len(ours) < MOST_RUNS and sum(run[0] for run in ours + theirs) < SECONDS_PER_JOB:
        ours.append(timed(job.ours.replace("{}", job.file)))
        if peer:
            theirs.append(timed(peer.replace("{}", job.file), PEER_PATIENCE))
    # One run of a short job is too noisy, however slow its peer is.
    while len(ours) < MOST_RUNS and sum(run[0] for run in ours) < SECONDS_PER_JOB / 2:
        ours.append(timed(job.ours.replace("{}", job.file)))
    seconds, megabytes = statistics.median(run[0] for run in ours), max(run[1] for run in ours)
    met = job.megabytes is None or megabytes <= job.megabytes
    cells = [job.title, job.file.removesuffix(".arff"), f"{seconds:.2f}", f"{megabytes:.0f}"]
    targets = [f"{job.megabytes} MB"] if job.megabytes else []
    if peer:
        peer_seconds, over = statistics.median(run[0] for run in theirs), "> " * theirs[0][2]
        cells += [peer_name, f"{over}{peer_seconds:.2f}", f"{over}{peer_seconds / seconds:.1f}"]
        targets.insert(0, f"{job.ratio}x")
        met &= peer_seconds / seconds >= job.ratio
    cells += [""] * (7 - len(cells))
    return [*cells, ", ".join(targets) + ("" if met else " **missed**")], met


def main(words):
    if not DATA.is_dir():
        sys.exit("Set MLIMB_DATA to a folder with the data sets that docs/benchmarks.md lists.")
    WORK.mkdir(parents=True, exist_ok=True)
    subprocess.run(["javac", "-cp", WEKA_JAR, "-d", WORK, HERE / "WekaBaseline.java"], check=True)
    group, all_met = None, True
    for job in JOBS:
        if not all(word in f"{job.group} {job.title} {job.file}" for word in words):
            continue
        if job.group != group:
            group = job.group
            print(f"\n### {group.capitalize()}\n")
            print("| Job | Input | Seconds | MB | Peer | Its seconds | Ratio | Target |")
            print("|---|---|--:|--:|---|--:|--:|---|")
        cells, met = measured(job)
        print(f"| {' | '.join(cells)} |", flush=True)
        all_met &= met
    shutil.rmtree(WORK / "out", ignore_errors=True)
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main(sys.argv[1:])
