"""What a user can say about how to read a file."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlimb_cli.data.conventions import Conventions


@dataclass(frozen=True)
class Reading:
    """Each field is the command-line option of the same name."""

    xml: str | None = None
    labels: int | None = None
    label_names: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    encoding: str = "utf-8"
    input_format: str | None = None
    # For tables.
    tags: str | None = None
    tag_separator: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header_line: int | None = None
    missing: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()
    # A model's labels, which need no declaration. `unlabelled` lets the file lack them.
    expected: tuple[str, ...] = ()
    expected_tags: str | None = None
    unlabelled: bool = False
    # The features will not be used, so a table need not read them.
    labels_only: bool = False
    # Above 0: check every cell at once, and report up to this many faults.
    most_faults: int = 0

    @property
    def names_labels(self) -> bool:
        return bool(self.xml or self.labels or self.label_names)

    def for_model(self, labels: tuple[str, ...], conventions: "Conventions") -> "Reading":
        """Read as the model's training table was read, where the user does not say otherwise."""
        return replace(
            self,
            expected=labels,
            expected_tags=conventions.tags,
            missing=self.missing or conventions.missing,
            dates=self.dates or conventions.dates,
        )
