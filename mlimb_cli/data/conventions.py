"""How a table was read. It is decided once, and later files of the same kind are read by it."""

from dataclasses import dataclass
from typing import NamedTuple

from mlimb_cli.core.storable import Storable
from mlimb_cli.data.schema import Attribute


@dataclass(frozen=True)
class Conventions(Storable):
    """The command-line options of the same names, as given or as worked out from the rows.

    None means that the table gave no occasion to decide.
    """

    tags: tuple[str, ...] = ()
    tag_separator: str | None = None
    item: str | None = None
    blank_label: str | None = None
    exact_text: bool = False
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None
    delimiter: str | None = None
    headerless: bool = False

    @property
    def sound(self) -> bool:
        """For conventions that come from a file, which may be damaged."""
        return (
            self.dates in (None, "day-first", "month-first")
            and self.decimal in (None, ".", ",")
            and self.blank_label in (None, "negative", "unknown")
            and self.tag_separator != ""
        )


class Precedent(NamedTuple):
    """What an earlier reading found: a model's training data, or a file's parent table."""

    features: tuple[Attribute, ...] = ()
    labels: tuple[str, ...] = ()
    conventions: Conventions = Conventions()
