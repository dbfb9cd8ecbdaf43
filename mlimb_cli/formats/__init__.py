"""File formats. A data format has a reader with `read`, and a writer with `chunks` and `losses`."""

from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    writer: str | None
    suffixes: tuple[str, ...]
    marks: bool = True  # Holds its marks itself. Otherwise its writer has `marks`, for a companion.


FORMATS = {
    "arff": Format("arff.reader", "arff.writer", (".arff",)),
    "csv": Format("tables.csv_reader", "tables.csv_writer", (".csv",), marks=False),
    "tsv": Format("tables.csv_reader", "tables.csv_writer", (".tsv", ".tab"), marks=False),
    "parquet": Format("tables.parquet_reader", "tables.parquet_writer", (".parquet", ".pq")),
    "libsvm": Format("libsvm_reader", "libsvm_writer", (".libsvm", ".svm", ".svmlight")),
    "jsonl": Format(
        "tables.json_reader", "tables.json_writer", (".jsonl", ".ndjson", ".json"), marks=False
    ),
    "fasttext": Format("fasttext", "fasttext", (".ft", ".fasttext"), marks=False),
    "xlsx": Format("tables.workbook", None, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
}
AVERAGE_RANK = "Average rank"  # Names the last row of a table of data sets by methods.
CASE = "case"  # The column that gives data sets with much the same rows one name.
FASTTEXT_LABEL = "__label__"  # Its files are mostly named .txt, so they are known by this.

# A name that ends so promises a format that we neither read nor write.
FOREIGN_SUFFIXES = (
    ".zip",
    ".feather",
    ".pkl",
    ".npy",
    ".npz",
    ".mat",
    ".h5",
    ".rds",
)
