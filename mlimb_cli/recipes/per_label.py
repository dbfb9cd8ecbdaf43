"""Options that may differ from label to label, and the rules that `--threshold` takes.

Such an option's value is one text, as in `f1;fire:recall=0.9`, so that it fits in a SPEC.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mlimb_cli.errors import UsageError, listed, shown

_RESERVED = re.compile(r"[%;,+]|^ | $")  # In a SPEC. A label's name has them as in a URL.


class Rule(NamedTuple):
    kind: str
    value: float = 0


def parse_rule(text: str) -> Rule:
    """Raises ValueError if it is none.

    Examples
    --------
    >>> parse_rule("recall=0.9"), parse_rule("0.3").kind
    (Rule(kind='recall', value=0.9), 'number')
    """
    kind, _, value = text.partition("=")
    if text in ("balance", "f1", "micro-f1"):
        return Rule(text)
    if kind in ("recall", "precision") and 0 < float(value) <= 1:
        return Rule(kind, float(value))
    if kind == "top" and 1 <= int(value) <= 1_000_000:
        return Rule(kind, int(value))
    if 0 <= float(text) <= 1:
        return Rule("number", float(text))
    raise ValueError


def tidy_rule(value: Any) -> float | str:
    text = str(value).lower().replace(" ", "").replace("_", "-").replace(">=", "=")
    rule = parse_rule(text)
    return rule.value if rule.kind == "number" else text


def _entries(value: Any) -> list[tuple[str, Any]]:
    """Pairs of a label, or "" for all, and a setting."""
    if isinstance(value, Mapping):
        return [("" if label is None else str(label), own) for label, own in value.items()]
    if isinstance(value, list | tuple):
        return [str(item).rpartition(":")[::2] for item in value]
    pairs = (item.rpartition(":") for item in str(value).split(";"))
    return [(re.sub("%([0-9A-F]{2})", _character, label), own) for label, _, own in pairs]


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))


def per_label(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """`parse` for `[LABEL:]VALUE`, for a list of those, or for a mapping from labels to values."""

    def parse_all(value: Any) -> Any:
        entries = [(label, parse(own)) for label, own in _entries(value)]
        # A list of plain values might be meant label by label, so only one may be for all.
        if not entries or sum(not label for label, _ in entries) > 1:
            raise ValueError
        if not any(label for label, _ in entries):
            return entries[-1][1]
        spelt = ((_RESERVED.sub(lambda m: f"%{ord(m[0]):02X}", name), v) for name, v in entries)
        return ";".join(f"{label}:{own}" if label else str(own) for label, own in spelt)

    return parse_all


def entries_in(value: Any) -> list[str]:
    """A parsed value as the flags that would give it."""
    return [f"{label}:{own}" if label else own for label, own in _entries(value)]


def for_each_label(option: str, value: Any, labels: Sequence[str], now: Iterable[Any]) -> list[Any]:
    """The settings `now`, changed by a parsed `value`. A label's own outranks one for all."""
    from mlimb_cli.data.spellings import Vocabulary

    settings, vocabulary = list(now), Vocabulary(labels)
    for label, own in sorted(_entries(value), key=lambda entry: bool(entry[0])):
        if not label:
            settings = [own] * len(settings)
        elif (place := vocabulary.place(label)) is not None:
            settings[place] = own
        else:
            raise UsageError(
                f"--{option.replace('_', '-')} names {shown(label)}, which is no label",
                f"The labels are {listed(labels)}.",
            )
    return settings
