"""How a data set is to be written."""

from dataclasses import dataclass

from mlimb_cli.data.dataset import Dataset

_DELIMITED = {"csv", "tsv"}


@dataclass(frozen=True)
class Writing:
    format: str = "arff"
    sparse: bool | None = None  # For ARFF rows that are spelt anew; None keeps the source's way.
    copy: bool = True  # Keep the source's own text, types and layout where the format is the same.
    part: str | None = None  # The name of this part of a split.
    origins: bool = True  # Give a table with added rows a column that says which they are.

    def keeps_layout(self, data: Dataset) -> bool:
        formats = {data.source.format, self.format}
        return self.copy and (len(formats) == 1 or formats == _DELIMITED)
