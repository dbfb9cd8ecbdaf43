"""The general ARFF tokenizer, one line at a time, and its inverse. Tokens keep their quotes."""

import re

from mlimb_cli.errors import InputError

MISSING = "?"

# Commas and white space are one kind of separator. Unlike in Weka, a quote opens only at the
# start of a token, since public data sets have bare names with apostrophes.
_TOKEN = re.compile(
    r"""[^\x00-\x20,{}%'"][^\x00-\x20,{}%]*+|[{}]|'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|%.*|['"]""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_NEEDS_QUOTES = re.compile(r"""[\x00-\x20\s,{}%'"\\]|^\??$""")
_ESCAPED = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\000"})


def tokenize(line: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(line)
    if tokens and tokens[-1][0] == "%":
        tokens.pop()
    if "'" in tokens or '"' in tokens:
        raise InputError("a quote is never closed", "Close it on the same line.")
    return tokens


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)


def unquote(token: str) -> str:
    return _ESCAPE.sub(_unescape, token[1:-1]) if token[0] in "'\"" else token


def quote(text: str) -> str:
    """A token for `text`, with as few escapes as possible: liac-arff decodes none in names."""
    if not _NEEDS_QUOTES.search(text):
        return text
    mark = '"' if "'" in text and '"' not in text else "'"
    return mark + text.translate(_ESCAPED).replace(mark, "\\" + mark) + mark
