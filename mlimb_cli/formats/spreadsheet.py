"""Text in CSV cells, kept from becoming a spreadsheet formula."""

import re

# Text that already starts with the guard gets another, so that taking one off is exact.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def guarded(text: str) -> str:
    """Spreadsheets take a leading apostrophe to mean that the rest is text."""
    return "'" + text if _is_formula(text) else text


def csv_field(text: str, delimiter: str = ",") -> str:
    text = guarded(text)
    # A spreadsheet may split at a semicolon or a tab whatever the delimiter is.
    if re.search(r'[",;\t\r\n]', text) or delimiter in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _is_formula(text[1:]) else text
