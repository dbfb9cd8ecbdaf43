"""What separates the tags in a cell that is not written as a list. We ask rather than invent."""

import re
from collections.abc import Collection

from mlimb_cli.data.spellings import folded
from mlimb_cli.errors import InputError, listed, shown

_USUAL = "|;,\n\uff0c\u3001\uff1b"  # The last three are Chinese and Japanese.
_IN_A_SLOT = "|;"  # A cell that is meant to hold one tag may well have a comma.
_UNUSUAL = re.compile(r"\s*(?:[#/\\+&:~^*@\t•·]+|\s(?:and|-)\s)\s*")
_IN_PROSE = re.compile(r"\s(?:and|&)\s")


def split_tags(text: str, separator: str | None) -> list[str]:
    parts = [part.strip() for part in (text.split(separator) if separator else [text])]
    quoted = (len(part) > 1 and part[0] == part[-1] and part[0] in "'\"" for part in parts)
    return [part[1:-1] if flag else part for part, flag in zip(parts, quoted, strict=True) if part]


def _unclear(name: str, marks: list[str], example: str | None = None) -> InputError:
    such_as = f", as in {shown(example)}" if example else ""
    return InputError(
        f"it is not clear what separates the tags in {shown(name)}{such_as}",
        f"Pass --tag-separator with {listed(marks)}."
        + ("" if "|" in marks else " If each cell is one tag, pass '|'."),
    )


def refuse_compounds(name: str, tags: Collection[str], joiner: re.Pattern[str] = _UNUSUAL) -> None:
    """Stop if some of the supposed `tags` are plainly several, joined by something else."""
    spellings = {folded(tag): tag for tag in sorted(tags)}
    parts = {key: [part for part in joiner.split(key) if part] for key in spellings}
    compounds = [key for key, own in parts.items() if len(own) > 1]
    distinct_parts = {part for key in compounds for part in parts[key]}
    for key in compounds:
        # Its parts occur alone too, or the same few parts come in many combinations.
        if all(part in spellings for part in parts[key]) or len(distinct_parts) < len(compounds):
            mark = joiner.findall(spellings[key].strip("#"))
            raise _unclear(name, [(mark or ["#"])[0].strip() or " "], spellings[key])


def find_separator(
    name: str, texts: Collection[str], earlier: str | None, known: Collection[str], slots: bool
) -> str | None:
    """For the distinct plain cells of a column; None if each is one tag.

    `earlier` and `known` are the separator and the tags of an earlier file, or of other cells.
    With `slots`, cells are meant to hold one tag each.
    """
    known = set(map(folded, known))
    strange = [text for text in texts if folded(text) not in known]
    if earlier and any(earlier in text for text in strange):
        return earlier
    found = [m for m in (_IN_A_SLOT if slots else _USUAL) if any(m in text for text in strange)]
    if known:
        # A new tag may hold a comma or a space, so a mark must show its worth on the known ones.
        def gain(mark: str) -> int:
            cuts = (split_tags(text, mark) for text in strange if mark in text)
            return sum(all(folded(tag) in known for tag in tags) for tags in cuts)

        best = max([*found, " "], key=gain)
        if gain(best) and (best != " " or not (earlier or slots)):
            return best
        found = [mark for mark in found if mark == "|" or not earlier]
    if len(found) > 1:
        raise _unclear(name, found)
    if found == [";"] and all(t.count(";") == t.count(";#") and t[0] != "#" for t in texts):
        return ";#"  # SharePoint's.
    if found == [","]:  # As in "a, b and c".
        refuse_compounds(name, {tag for text in texts for tag in split_tags(text, ",")}, _IN_PROSE)
    if found:
        return found[0]
    refuse_compounds(name, {*texts, *known})
    if not (known or slots) and any(" " in text for text in texts):
        raise _unclear(name, [" ", "|"])
    return earlier
