"""The `mlimb` command, and the one place where errors become messages and exit statuses."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from mlimb_cli._version import __version__
from mlimb_cli.cli.render.text import printable
from mlimb_cli.errors import MlimbError, OutputError

COMMANDS = (
    "get",
    "measure",
    "check",
    "convert",
    "split",
    "resample",
    "train",
    "adjust",
    "info",
    "evaluate",
    "predict",
    "compare",
    "completion",
)


class _LazyGroup(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # The reader has all it wants. click would make that a failure.
            return 0

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"mlimb_cli.cli.commands.{cmd_name}"), cmd_name)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mlimb", message="%(prog)s %(version)s")
def cli() -> None:
    """Measure, resample, train on and evaluate imbalanced multi-label data.

    Reads ARFF, CSV, Parquet, JSON Lines, LibSVM, fastText lines and Excel workbooks. A file name of
    - is standard input or output. Exit status: 0 success, 1 bad input, 2 bad usage, 3 a --require
    not met.

    \b
    Example:
      mlimb measure yeast.arff
      mlimb evaluate yeast.arff --cv 5
    """


class _Stopped(BaseException):
    """A signal, as an exception, so that temporary files are removed on the way out."""


def _stop(number: int, frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # A second Ctrl-C must not interrupt the cleaning up.
    raise _Stopped(number)


def _fail(message: str, status: int) -> int:
    click.echo(f"Error: {printable(message)}", err=True)
    return status


def _run() -> int:
    try:
        if sys.stdout is None:
            raise OutputError("is closed", "Redirect it to /dev/null instead.", "standard output")
        try:
            return cli.main(prog_name="mlimb", standalone_mode=False) or 0
        finally:
            with suppress(BrokenPipeError):  # It must not take the place of another error.
                sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except MlimbError as error:
        return _fail(str(error), error.status)
    except MemoryError:
        return _fail("out of memory. Try fewer --jobs, fewer rows, or a simpler model.", 1)
    except BrokenPipeError:
        return 0
    except OSError as error:
        return _fail(f"{error.filename or 'input or output'}: {error.strerror or error}.", 1)


def main() -> NoReturn:
    # Set before NumPy loads: see core/host.py. It also spares starting BLAS's threads.
    for variable in ("OPENBLAS_NUM", "MKL_NUM", "OMP_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{variable}_THREADS"] = "1"
    # After a signal, the process that tidies up after joblib's workers would complain of its work.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115  It is needed to the end.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _stop)
    try:
        status = _run()
    except _Stopped as stopped:
        # Dying of the signal, not exiting, is what stops a shell loop or Make.
        signal.signal(stopped.args[0], signal.SIG_DFL)
        signal.raise_signal(stopped.args[0])
        status = 128 + stopped.args[0]
    # Whatever could not be written is lost; do not let the interpreter try again and complain.
    with suppress(OSError, ValueError, AttributeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # Skips the last collection, which takes longer than a small job.
    sys.exit(status)
