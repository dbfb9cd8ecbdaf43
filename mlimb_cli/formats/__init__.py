"""File formats. A data format has a reader with `read`, and a writer with `chunks` and `losses`."""

from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    writer: str
    suffixes: tuple[str, ...]
    marks: bool = True  # Can record its labels and provenance in the file itself.


FORMATS = {
    "arff": Format("arff.reader", "arff.writer", (".arff",)),
    "csv": Format("tables.csv_reader", "tables.csv_writer", (".csv",), marks=False),
    "tsv": Format("tables.csv_reader", "tables.csv_writer", (".tsv", ".tab"), marks=False),
    "parquet": Format("tables.parquet", "tables.parquet", (".parquet", ".pq")),
    "libsvm": Format("libsvm", "libsvm", (".libsvm", ".svm", ".svmlight")),
}

# A name that ends so promises a format that we neither read nor write.
FOREIGN_SUFFIXES = (
    ".xlsx",
    ".xls",
    ".ods",
    ".json",
    ".jsonl",
    ".zip",
    ".feather",
    ".pkl",
    ".npy",
    ".npz",
    ".mat",
    ".h5",
    ".rds",
)
