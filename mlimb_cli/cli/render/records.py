"""Results as JSON lines and CSV, for scripts. An undefined value is null, or an empty cell."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mlimb_cli.cli.render.text import printable
from mlimb_cli.formats.spreadsheet import csv_field


def plain(value: Any) -> Any:
    """Named tuples as dicts, and NaN as None."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def json_lines(records: Iterable[Any]) -> str:
    return "".join(json.dumps(plain(record)) + "\n" for record in records)


def csv_table(records: Sequence[Any]) -> str:
    """The records' single values; lists and dicts are left out."""
    rows = [plain(record) for record in records]
    keys = {
        key: None
        for row in rows
        for key, value in row.items()
        if not isinstance(value, list | dict)
    }

    def field(value: Any) -> str:
        if isinstance(value, str):
            # Tabs and line breaks are safe inside quotes. Other controls would drive a terminal.
            return csv_field(re.sub(r"[^\t\n]+", lambda text: printable(text[0]), value))
        return "" if value is None else json.dumps(value)

    lines = [list(keys), *([row.get(key) for key in keys] for row in rows)]
    return "".join(",".join(map(field, line)) + "\n" for line in lines)
