"""All opening and closing of files: standard streams, compression, encodings, atomic output."""

import codecs
import io
import os
import re
import stat
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from types import TracebackType
from typing import BinaryIO, cast

from mlimb_cli.core import limits
from mlimb_cli.errors import InputError, OutputError, reading_of

STANDARD = "-"
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_CHUNK = 1 << 20


def split_name(path: str) -> tuple[str, str, str]:
    """`data/a.arff.gz` as (`data/a`, `.arff`, `.gz`), with the suffixes in lower case."""
    stem, compression = os.path.splitext(path)
    if compression.lower() not in _COMPRESSORS:
        stem, compression = path, ""
    # pandas' examples name a file so when its pages are compressed, and not the file itself.
    stem = re.sub(r"(?i)(?<=\.parquet)\.(?:gzip|snappy|zstd|brotli|lz4)$", "", stem).rstrip(os.sep)
    stem, suffix = os.path.splitext(stem)
    return stem, suffix.lower(), compression.lower()


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD else path


def is_text_encoding(name: str) -> bool:
    try:
        "".encode(name), b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        return False
    return True


def undecodable(encoding: str = "UTF-8") -> InputError:
    return InputError(
        f"the text is not valid {encoding}",
        "Pass its encoding, such as --encoding cp1252 or utf-16, or unpack it if it is an archive.",
    )


def open_input(path: str, encoding: str | None = "utf-8") -> BinaryIO:
    """A seekable stream of UTF-8, or of raw bytes if `encoding` is None.

    Pipes, compressed files and other encodings are spooled to a temporary file, because readers
    go over their input more than once.
    """
    recode = encoding is not None and codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig")
    compressor = _COMPRESSORS.get(split_name(path)[2])
    with ExitStack() as opened:
        if path == STANDARD and sys.stdin is None:
            raise InputError("is closed", "Name a file.", display_name(path))
        try:
            file = sys.stdin.buffer if path == STANDARD else opened.enter_context(open(path, "rb"))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", "Check the path.", path) from None
        if path != STANDARD and not recode and not compressor and _is_regular(path):
            opened.pop_all()
            return file
        if compressor:
            file = opened.enter_context(import_module(compressor).open(file))
        with reading_of(display_name(path)):
            return _spool(_chunks(file, encoding if recode else None), text=encoding is not None)


def _is_regular(path: str) -> bool:
    return stat.S_ISREG(os.stat(path).st_mode)


def _chunks(file: BinaryIO, encoding: str | None) -> Iterator[bytes]:
    import lzma
    import zlib

    chunks: Iterator[bytes] = iter(lambda: file.read(_CHUNK), b"")
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding)) if encoding else chunks
    except UnicodeError:
        raise undecodable(str(encoding)) from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(
            f"cannot be read or unpacked: {error}",
            "Check that the file is whole and that its suffix matches its compression.",
        ) from None


def _spool(chunks: Iterable[bytes], text: bool) -> BinaryIO:
    import tempfile

    with ExitStack() as opened:
        spool = opened.enter_context(tempfile.TemporaryFile())
        unbroken = 0
        for chunk in chunks:
            unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
            if text and unbroken > limits.LINE_BYTES:
                raise limits.line_too_long()
            try:
                spool.write(chunk)
                spool.flush()
            except OSError as error:
                raise InputError(
                    f"cannot be copied to a temporary file: {error.strerror}",
                    "Set TMPDIR to a folder with room for the unpacked data.",
                ) from None
        spool.seek(0)
        opened.pop_all()
        return spool


def text_lines(file: BinaryIO) -> Generator[tuple[int, int, str], None, None]:
    """From the start of the file: each line's number, the offset of its end, and its text."""
    file.seek(0)
    # Latin-1 has one character per byte, so the wrapper finds LF, CRLF and CR and offsets hold.
    wrapper = io.TextIOWrapper(file, "latin-1", newline="")
    offset = 0
    try:
        for number, line in enumerate(iter(lambda: wrapper.readline(limits.LINE_BYTES + 1), ""), 1):
            offset += len(line)
            try:
                if len(line) > limits.LINE_BYTES:
                    raise limits.line_too_long()
                if not line.isascii():
                    line = line.encode("latin-1").decode().removeprefix("\ufeff")
            except (InputError, UnicodeDecodeError) as error:
                fault = error if isinstance(error, InputError) else undecodable()
                fault.line = number
                raise fault from None
            yield number, offset, line
    finally:
        if not file.closed:
            wrapper.detach()


def is_standard_output(path: str) -> bool:
    return path in (STANDARD, "/dev/stdout", "/dev/fd/1")


def is_file_output(path: str) -> bool:
    """False for standard output, devices and FIFOs, which are written directly."""
    if is_standard_output(path) or path.startswith(("/dev/stderr", "/dev/fd/")):
        return False
    return not os.path.exists(path) or _is_regular(path)


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(os.path.realpath(folder), ""))


def check_output(path: str, inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any long work, an output that cannot or must not be written."""
    if os.path.isdir(path) or path.endswith(os.sep) or not path:
        raise OutputError("is a folder", "Give a file name.", path or ".")
    if not is_file_output(path):
        return
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise OutputError("its folder does not exist", "Create the folder first.", path)
    exists = os.path.exists(path)
    if not os.access(folder, os.W_OK) or (exists and not os.access(path, os.W_OK)):
        raise OutputError("cannot be written: it is read-only", "Write somewhere else.", path)
    for source in filter(None, inputs):
        if os.path.isdir(source) and _is_within(folder, source):
            problem = f"would be read as a part of the input {source} from then on"
            raise OutputError(problem, "Write outside that folder.", path)
        with suppress(OSError, AttributeError):  # Standard input may be closed.
            status = os.fstat(sys.stdin.fileno()) if source == STANDARD else os.stat(source)
            if os.path.samestat(status, os.stat(path)):
                raise OutputError("is an input of this command", "Choose another name.", path)


class Outputs:
    """Files that appear together, in the order opened, or not at all.

    Each is written to a temporary sibling and renamed when the `with` block ends without an error.
    A stream cannot be taken back, so `whole` holds it back too, for a writer that may yet meet a
    fault in its input.
    """

    def __init__(self, whole: bool = False) -> None:
        self._whole = whole
        self._pending: list[tuple[str, str]] = []

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        try:
            for temporary, target in self._pending if kind is None else ():
                with _writing(target):
                    os.replace(temporary, target)
        finally:
            for temporary, _ in self._pending:
                with suppress(OSError):
                    os.unlink(temporary)

    def publish_last(self, path: str) -> None:
        """Make sees a data file only once what belongs beside it is there."""
        self._pending.sort(key=lambda pending: pending[1] == os.path.realpath(path))

    def written_so_far(self, path: str) -> str:
        """Where the bytes meant for `path` are until the block ends."""
        return {target: temporary for temporary, target in self._pending}[os.path.realpath(path)]

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        check_output(path)
        with _writing("standard output" if path == STANDARD else path), ExitStack() as opened:
            file = self._create(path, opened)
            if self._whole and not is_file_output(path):
                file = opened.enter_context(_held_back(file))
            compression = split_name(path)[2]
            if compression == ".gz":
                import gzip

                # No name and no time, for equal bytes. Level 4 is thrice as fast as the usual 6.
                file = cast(BinaryIO, opened.enter_context(gzip.GzipFile("", "wb", 4, file, 0)))
            elif compression:
                packer = import_module(_COMPRESSORS[compression])
                file = opened.enter_context(packer.open(file, "wb"))
            yield file

    def _create(self, path: str, opened: ExitStack) -> BinaryIO:
        if is_standard_output(path):
            # A buffer of its own, since under PYTHONUNBUFFERED a write to a pipe can be partial.
            return opened.enter_context(open(sys.stdout.fileno(), "wb", closefd=False))
        if not is_file_output(path):
            return opened.enter_context(open(path, "ab"))
        target = os.path.realpath(path)
        folder, name = os.path.split(target)
        temporary = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")
        self._pending.append((temporary, target))
        file = opened.enter_context(open(temporary, "xb"))  # noqa: SIM115
        with suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
        return file


@contextmanager
def _held_back(stream: BinaryIO) -> Iterator[BinaryIO]:
    import shutil
    import tempfile

    with tempfile.SpooledTemporaryFile(16 * _CHUNK) as spool:
        yield cast(BinaryIO, spool)
        spool.seek(0)
        shutil.copyfileobj(spool, stream, _CHUNK)


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(
            f"cannot be written: {error.strerror or error}",
            "Make room or write somewhere else; no file was changed.",
            path,
        ) from None


@contextmanager
def open_output(path: str) -> Iterator[BinaryIO]:
    """One atomic file."""
    with Outputs() as outputs, outputs.open(path) as file:
        yield file


def make_folder(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot be made: {error.strerror}", "Name a folder.", path) from None


def lines_in(chunks: Iterable[tuple[int, bytes]]) -> Iterator[bytes]:
    """The lines of a writer's chunks, each of which ends in LF."""
    for _, chunk in chunks:
        yield from chunk.split(b"\n")[:-1]
