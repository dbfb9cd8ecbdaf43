"""Which texts make a label positive. Position in a declared list never decides it."""

from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError, listed, shown

_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y"], 1),
    **dict.fromkeys(["false", "f", "no", "n"], 0),
}


def truth(text: str) -> int | None:
    """1 or 0, or None for a text that is neither."""
    word = text.strip().lower()
    if word in _WORDS:
        return _WORDS[word]
    try:
        return {0.0: 0, 1.0: 1}.get(float(word))
    except ValueError:
        return None


def label_values(attribute: Attribute) -> dict[str, int]:
    """The meaning of each declared value of a label. Refuses an attribute that is not binary."""
    meanings = {value: truth(value) for value in attribute.values}
    if set(meanings) == {"-1", "1"}:
        meanings["-1"] = 0
    if attribute.kind in ("string", "date"):
        found = f"is a {attribute.kind} attribute"
    elif None in meanings.values():
        found = f"has the values {listed(attribute.values)}"
    else:
        return {value: int(bool(meaning)) for value, meaning in meanings.items()}
    raise InputError(
        f"the label {shown(attribute.name)} {found}, but a label must be 0/1, true/false or yes/no",
        "Multi-target data is not supported. If it is a feature, name the labels with --labels, "
        "--label-name or --xml.",
    )
