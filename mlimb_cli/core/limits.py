"""Sizes past which input is refused. `docs/formats.md` states them for users."""

from mlimb_cli.errors import InputError

LINE_BYTES = 32 << 20
ATTRIBUTES = 1_000_000
LABEL_CELLS = 1 << 34
XML_BYTES = 32 << 20
XML_DEPTH = 100
MANIFEST_BYTES = 256 << 20


def line_too_long() -> InputError:
    return InputError(
        f"a line is longer than the limit of {LINE_BYTES >> 20} MB",
        "Check that this is a text file with one row per line.",
    )


def check_attributes(count: int) -> None:
    if count > ATTRIBUTES:
        raise InputError(
            f"there are more attributes than the limit of {ATTRIBUTES:,}", "Select features first."
        )


def check_label_cells(rows: int, labels: int) -> None:
    if rows * labels > LABEL_CELLS:
        raise InputError(
            f"rows times labels exceeds the limit of {LABEL_CELLS:,}",
            "Use fewer rows, or choose labels with --label-name.",
        )
