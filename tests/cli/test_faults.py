"""Signals, full disks, closed pipes and absurd inputs: no traceback, no hang, no damaged file."""

import gzip
import io
import os
import resource
import signal
import stat
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import ENVIRONMENT, FORMAT_1, MACHINES, MLIMB, TICKETS, arff, mlimb, write

from mlimb_cli import load
from mlimb_cli.core import limits


def started(*words, **settings):
    return subprocess.Popen(
        [*MLIMB, *map(str, words)],
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **settings,
    )


def large(name="big.arff", rows=60_000):
    numbers = np.random.default_rng(0).random(rows).tolist()
    return write(name, arff(["x numeric"], "".join(f"1,{int(x < 0.1)},{x}\n" for x in numbers)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_write_leaves_the_older_output(number):
    write("out.arff.xz", "older")
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with started("resample", large(rows=400_000), "-o", "out.arff.xz", **default) as process:
        while not list(Path().glob(".out*")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(number)
        assert process.communicate(timeout=60) == (b"", b"") and process.returncode == -number
    assert Path("out.arff.xz").read_text() == "older"
    assert number == signal.SIGKILL or sorted(os.listdir()) == ["big.arff", "out.arff.xz"]


def capped(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


@pytest.mark.parametrize(
    "words",
    [
        ["resample", "-o", "out.arff"],
        ["convert", "-o", "out.parquet"],
        ["train", "-o", "out.mlimb"],
        ["split", "-o", ".", "--cv", 2],
    ],
)
def test_a_full_disk_changes_nothing(words):
    write("out.arff", "older")
    done = mlimb(*words, MACHINES, status=1, **capped(resource.RLIMIT_FSIZE, 5000))
    assert "cannot be written" in done.err and os.listdir() == ["out.arff"]
    assert Path("out.arff").read_text() == "older"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_a_full_device():
    assert "No space" in mlimb("resample", MACHINES, "-o", "/dev/full", status=1).err
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*MLIMB, "measure", MACHINES], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "No space" in done.stderr


def without_root_powers():
    """Root may write anywhere, unless it gives up CAP_DAC_OVERRIDE."""
    import ctypes

    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(24, 1)


def test_outputs_that_cannot_be_written():
    os.mkdir("locked", 0o555)
    assert (
        "read-only"
        in mlimb(
            "resample", MACHINES, "-o", "locked/o.arff", status=1, preexec_fn=without_root_powers
        ).err
    )
    assert "does not exist" in mlimb("train", MACHINES, "-o", "absent/m", status=1).err
    assert "is a folder" in mlimb("resample", MACHINES, "-o", "locked", status=1).err


@pytest.mark.parametrize("words", [["resample", "-o", "-"], ["convert", "-o", "-"], ["measure"]])
def test_a_closed_pipe_is_quiet(words):
    with started(*words, large()) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_two_runs_writing_one_name_leave_one_whole_file():
    large()
    runs = [started("resample", "big.arff", "-o", "out.arff.gz", "--percent", p) for p in (5, 10)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [(b"", 0)] * 2
    assert len(load("out.arff.gz")) in (63_000, 66_000) and len(os.listdir()) == 2


def test_an_input_is_never_overwritten():
    original = Path(large("in.arff", 100)).read_bytes()
    os.symlink("in.arff", "soft.arff")
    os.link("in.arff", "hard.arff")
    write("in.xml", '<labels><label name="a"/></labels>')
    for name in ("in.arff", "./soft.arff", "hard.arff", "in.xml"):
        for command in ("resample", "convert", "train"):
            assert "is an input" in mlimb(command, "in.arff", "-o", name, status=1).err
    with open("in.arff") as redirected:
        assert (
            subprocess.run(
                [*MLIMB, "resample", "-", "-o", "in.arff"], stdin=redirected, capture_output=True
            ).returncode
            == 1
        )
    assert Path("in.arff").read_bytes() == original


def test_links_modes_and_fifos_are_honoured():
    os.symlink("target.arff", "link.arff")
    mlimb("resample", TICKETS, "-o", "link.arff", umask=0o027)
    assert os.path.islink("link.arff") and stat.S_IMODE(os.stat("target.arff").st_mode) == 0o640
    os.mkfifo("fifo.arff")
    with started("resample", TICKETS, "-o", "fifo.arff") as process:
        assert Path("fifo.arff").read_bytes() == Path("target.arff").read_bytes()
        process.communicate()


def absurd_model():
    content = io.BytesIO()
    with (
        zipfile.ZipFile(FORMAT_1 / "br.mlimb") as sound,
        zipfile.ZipFile(content, "w") as archive,
    ):
        for name in sound.namelist():
            with archive.open(name, "w") as entry:
                if name == "0.npy":
                    np.lib.format.write_array_header_1_0(
                        entry, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
                    )
                else:
                    entry.write(sound.read(name))
    return content.getvalue()


LONG = b"1" * (limits.LINE_BYTES + 9)
PAST_A_LIMIT = {
    "header line": ("t.arff", lambda: b"@relation " + LONG, "longer than the limit"),
    "row": ("t.arff", lambda: arff([], "").encode() + LONG + b"\n", "line 5: a line is longer"),
    "unpacked line": ("t.arff.gz", lambda: gzip.compress(LONG, 1) * 100, "longer than the limit"),
    "csv line": ("t.csv", lambda: b"a,b\n" + LONG, "longer than the limit"),
    "attributes": (
        "t.arff",
        lambda: "".join(f"@attribute a{i} real\n" for i in range(limits.ATTRIBUTES + 1)),
        "more attributes",
    ),
    "libsvm index": ("t.svm", lambda: "1 999999999:1\n", "more attributes"),
    "xml depth": (
        "t.xml",
        lambda: "".join(f'<label name="{i}">' for i in range(100_000)),
        "nested",
    ),
    "xml size": ("t.xml", lambda: b"<labels>" + b" " * limits.XML_BYTES, "larger than the limit"),
    "model": ("t.mlimb", absurd_model, "damaged"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
@pytest.mark.slow
def test_input_past_a_limit_is_refused_under_a_memory_cap(case):
    name, content, words = PAST_A_LIMIT[case]
    write(name, content())
    command = {"t.xml": ["measure", TICKETS, "--xml"], "t.mlimb": ["predict", TICKETS, "--trained"]}
    done = mlimb(
        *command.get(name, ["measure"]), name, status=1, **capped(resource.RLIMIT_DATA, 2 << 30)
    )
    assert words in done.err and name in done.err and len(done.err) < 300


@pytest.mark.parametrize("format", ["table", "json"])
def test_a_closed_pipe_changes_no_verdict(format):
    with started("measure", MACHINES, "--require", "rows<1", "--format", format) as process:
        process.stdout.close()
        assert (b"is required" in process.stderr.read(), process.wait()) == (True, 3)


@pytest.mark.parametrize(("descriptor", "file"), [(0, "-"), (1, MACHINES)])
def test_closed_standard_streams(descriptor, file):
    done = mlimb("measure", file, status=1, preexec_fn=lambda: os.close(descriptor))
    assert "is closed" in done.err


def test_one_bad_file_hides_no_other():
    done = mlimb("measure", MACHINES, "absent.arff", TICKETS, "--format", "json", status=1)
    assert len(done.out.splitlines()) == 2
    assert "absent.arff" in done.err
