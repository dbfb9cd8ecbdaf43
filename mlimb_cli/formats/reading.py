"""What a user can say about how to read a file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlimb_cli.data.conventions import Precedent


def delimiter_named(text: str) -> str | None:
    """None if `text` is neither a character that can be one nor a name for the tab."""
    text = "\t" if text in ("tab", "\\t") else text
    return text if len(text) == 1 and text.isascii() and text not in '"\r\n\0' else None


@dataclass(frozen=True)
class Reading:
    """Down to `group`, each field is the command-line option of the same name."""

    xml: str | None = None
    labels: int | None = None
    label_names: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    encoding: str = "utf-8"
    input_format: str | None = None
    # For tables.
    tags: tuple[str, ...] = ()
    sheet: str | None = None
    tag_separator: str | None = None
    item: str | None = None
    blank_label: str | None = None
    exact_text: bool = False
    delimiter: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header_line: int | None = None
    missing: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()
    embed: str | None = None
    group: str | None = None

    # What a model was trained on. Its labels need no declaration, and `unlabelled` lets the file
    # lack them.
    like: "Precedent | None" = None
    unlabelled: bool = False
    # The features will not be used, so a table need not read them.
    labels_only: bool = False
    # Something will learn from the features, so look for identifiers, giveaways and prose.
    for_learning: bool = True
    # Above 0: check every cell at once, and report up to this many faults.
    most_faults: int = 0

    @property
    def names_labels(self) -> bool:
        return bool(self.xml or self.labels or self.label_names)

    @property
    def expected(self) -> tuple[str, ...]:
        """A model's labels."""
        return self.like.labels if self.like else ()

    @property
    def expected_texts(self) -> list[str]:
        """A model's columns of text."""
        return [a.name for a in self.like.features if a.kind == "string"] if self.like else []
