"""Mulan's label file."""

import glob
import os
import re
from collections.abc import Sequence

from mlimb_cli.core import limits
from mlimb_cli.data.schema import Schema
from mlimb_cli.errors import InputError, OutputError, listed, shown
from mlimb_cli.formats import FORMATS
from mlimb_cli.formats.streams import STANDARD, Outputs, is_file_output, open_input, split_name

_SIGNATURE = "<!-- Written by mlimb -->"
_PART_SUFFIX = re.compile(r"-(sparse|train|test|tra|validation|fold\d+)$")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ESCAPES = {ord(c): f"&#{ord(c)};" for c in "\t\n\r"} | {
    ord("&"): "&amp;",
    ord("<"): "&lt;",
    ord(">"): "&gt;",
    ord('"'): "&quot;",
}

Tree = dict[str, str | None]  # Each label's parent.
_USING_XML = {
    suffix
    for name, known in FORMATS.items()
    if name == "arff" or not known.marks
    for suffix in known.suffixes
}


def find_xml(path: str) -> str | None:
    """The label file that convention puts beside a data file: `a.xml` serves `a-train.arff`."""
    if path == STANDARD:
        return None
    (stem, suffix, _), stripped = split_name(path), 1
    if suffix and os.path.isfile(own := f"{stem}{suffix}.xml"):
        return own
    while stripped:
        for candidate in (f"{stem}.xml", f"{stem}.XML"):
            if os.path.isfile(candidate):
                return candidate
        stem, stripped = _PART_SUFFIX.subn("", stem)
    return None


class _Collector:
    """A parser target that keeps the labels and builds no element tree."""

    def __init__(self) -> None:
        self.tree: Tree = {}
        self._open: list[str | None] = [None]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = self._open[-1]
        if len(self._open) > limits.XML_DEPTH:
            raise InputError(f"is nested more than {limits.XML_DEPTH} deep", "Flatten the labels.")
        if tag.rpartition("}")[2] == "label":
            name = attributes.get("name")
            if name is None:
                raise InputError("a label has no name", 'Write it as <label name="..."/>.')
            if name in self.tree:
                raise InputError(f"names the label {shown(name)} twice", "Remove one of them.")
            self.tree[name] = self._open[-1]
        self._open.append(name)

    def end(self, tag: str) -> None:
        self._open.pop()

    def close(self) -> None:
        if not self.tree:
            raise InputError("names no labels", 'List each as <label name="..."/> in <labels>.')


def _content(path: str) -> bytes:
    with open_input(path, None) as file:
        content = file.read(limits.XML_BYTES + 1)
    if len(content) > limits.XML_BYTES:
        size = f"{limits.XML_BYTES >> 20} MB"
        raise InputError(f"is larger than the limit of {size}", "Is it a Mulan label file?", path)
    return content


def read_xml(path: str) -> Tree:
    from defusedxml.ElementTree import ParseError, XMLParser

    collector = _Collector()
    parser = XMLParser(target=collector)
    try:
        parser.feed(_content(path).lstrip())
        parser.close()
    except InputError as error:
        raise error.at(path) from None
    except ParseError as error:
        problem = f"is not well-formed XML ({str(error).partition(':')[0]})"
        remedy = "Repair it, or name the labels with --labels or --label-name."
        raise InputError(problem, remedy, path, error.position[0]) from None
    except (ValueError, LookupError):
        remedy = "Save it as plain UTF-8 XML with no DOCTYPE."
        raise InputError("declares entities or an unusable encoding", remedy, path) from None
    return collector.tree


def render(schema: Schema, marks: Sequence[str] = ()) -> bytes:
    """`marks` become processing instructions, which other readers of the file skip."""
    children: dict[str | None, list[str]] = {}
    for name in schema.label_names:
        if _NOT_IN_XML.search(name):
            raise OutputError(
                f"XML cannot hold the control character in the label {shown(name)}",
                "Rename the label, or convert with --to meka.",
            )
        children.setdefault(schema.hierarchy.get(name), []).append(name)

    def elements(parent: str | None, indent: str) -> str:
        text = []
        for name in children.get(parent, []):
            inner = elements(name, indent + "  ")
            close = f">\n{inner}{indent}</label>" if inner else "/>"
            text.append(f'{indent}<label name="{name.translate(_ESCAPES)}"{close}\n')
        return "".join(text)

    escaped = (line.replace("?>", "?\\u003e") for line in marks)
    head = "".join(f"<?{line}?>\n" for line in escaped)
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n{_SIGNATURE}\n{head}'
        f'<labels xmlns="http://mulan.sourceforge.net/labels">\n{elements(None, "  ")}</labels>\n'
    ).encode()


def instructions(path: str) -> list[str]:
    """The marks that `render` put in a file."""
    found = re.findall(rb"^<\?(mlimb .*)\?>\r?$", _content(path), re.MULTILINE)
    return [line.decode(errors="replace") for line in found]


def has_sibling(data_path: str) -> bool:
    """Whether a data file of another format would take its labels from STEM.xml too."""
    stem, suffix, _ = split_name(data_path)
    others = {split_name(other)[:2] for other in glob.glob(glob.escape(stem) + ".*")}
    return any((stem, other) in others for other in _USING_XML - {suffix})


def write_xml(schema: Schema, data_path: str, outputs: Outputs) -> None:
    """Write STEM.xml beside a data file, unless that would destroy someone else's."""
    if not is_file_output(data_path):
        return
    path = split_name(data_path)[0] + ".xml"
    if os.path.abspath(path) == os.path.abspath(data_path):
        raise OutputError("is the name of the label file", "End the name in .arff.", path)
    content = render(schema)
    if os.path.exists(path):
        try:
            if _content(path) == content:
                return
            # A table's companion holds more than labels, so it is as good as someone else's.
            ours = is_ours(path) and not (instructions(path) and has_sibling(data_path))
            same = set(read_xml(path)) == set(schema.label_names)
        except InputError:
            ours = same = False
        if not ours and same:
            return
        # Our own may be replaced, unless another data file has its labels from it.
        if not ours or (not same and has_sibling(data_path)):
            raise OutputError(
                "already exists and does not name this data's labels",
                "Choose another output name, or move that file away.",
                path,
            )
    with outputs.open(path) as file:
        file.write(content)


def is_ours(path: str) -> bool:
    with open_input(path, None) as file:
        return _SIGNATURE.encode() in file.read(200)


def refused_by_mulan(schema: Schema) -> list[str]:
    """A note, if labels are declared in a way that Mulan does not take."""
    labels = (schema.attributes[i] for i in schema.labels)
    names = [label.name for label in labels if set(label.values) != {"0", "1"}]
    return (
        [f"Mulan needs {listed(names)} declared {{0,1}}; `mlimb convert` does that"]
        if names
        else []
    )
