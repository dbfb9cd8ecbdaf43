"""How a data set is to be written."""

from dataclasses import dataclass

from mlimb_cli.data.dataset import Dataset


@dataclass(frozen=True)
class Writing:
    format: str = "arff"
    sparse: bool | None = None  # For ARFF rows that are spelt anew; None keeps the source's way.
    copy: bool = True  # Reuse the source's own text or types where the format is the same.
    part: str | None = None  # The name of this part of a split.

    def copies(self, data: Dataset) -> bool:
        """Whether a table can be written from the source's own cells."""
        return self.copy and data.source.format == self.format and data.edited is None
